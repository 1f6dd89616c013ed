"""Image encoders from any source, and the methods that put a head on one."""
