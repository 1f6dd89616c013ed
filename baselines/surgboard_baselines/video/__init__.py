"""Methods that read clips: backbones, heads, and how they are trained and applied."""
