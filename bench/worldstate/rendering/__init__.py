"""From cases to clips, under a probe."""
