"""The syntax tree to models and results."""
