"""The CPU's decode step for the Llama family: one compiled function over quantised weights.

Importing this package is quick. Numba is imported with `model`, once a model needs it.
"""
