"""Detectors, each in torchvision's form, and how they are trained and applied."""
