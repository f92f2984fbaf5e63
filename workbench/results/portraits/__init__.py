"""What the report's pictures need of the model and its data, in a small form that is stored with a run."""
