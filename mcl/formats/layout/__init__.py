"""What is title, header, index and data. Where a table has two readings, it is refused here, and both are named."""
