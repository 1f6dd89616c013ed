"""The paper's methods, the label-only floors, and one shared training loop."""
