"""The official format: reading it as worlds, writing cases in it, and its own checks."""
