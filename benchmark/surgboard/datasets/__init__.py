"""What a dataset is, and a reader for each one as it lies on a user's disk."""
