"""Choosing the few terms that a method is given, out of the many that a problem has.

A *sample* stands for all terms at random. A *band* holds those near their margins, and a *working set* is the
part of either, or of the *whole*, that is left open. Each is a `Relaxation`.
"""
