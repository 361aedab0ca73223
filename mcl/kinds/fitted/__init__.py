"""What every kind of model that can be fitted shares."""
