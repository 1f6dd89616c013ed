"""Which stored results count, and their means over seeds and folds."""
