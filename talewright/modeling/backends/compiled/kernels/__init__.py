"""The code that Numba compiles. A change to any file here leads to a new compilation.

A token's result does not depend on which tokens are read with it, nor on the number of threads:
every sum is taken in one fixed order. So a cached context gives the very logits of a fresh one.
"""
