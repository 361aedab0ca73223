"""The one type of table, and what its cells mean."""
