"""The story and all that decides what the model reads of it. Knows nothing of models."""
