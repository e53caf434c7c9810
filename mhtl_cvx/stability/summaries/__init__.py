"""What the measurements of a sweep add up to."""
