"""Every proof that is carried out in doubles, each with a derived bound on its rounding.

They assume IEEE 754 doubles, and a BLAS whose matrix product is a sum of products in some order.
"""
