"""From requests to clips, sidecars and a manifest."""
