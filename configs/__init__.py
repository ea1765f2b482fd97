"""Named training configs."""
