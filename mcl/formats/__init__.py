"""Files to models and back, one module per format."""
