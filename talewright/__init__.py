"""A local-first engine for writing and playing stories with a language model."""

__version__ = "0.1.0"
