"""Exact bounds, solutions and the certificate file. Nothing here trusts a solver."""
