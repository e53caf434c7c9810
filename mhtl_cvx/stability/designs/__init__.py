"""The ways to choose samples and replacements, one file a design."""
