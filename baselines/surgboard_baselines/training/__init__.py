"""The one training loop, for every model on every device."""
