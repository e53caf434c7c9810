"""Calling someone's solver, in Python or as a program, so that its failures stay its own."""
