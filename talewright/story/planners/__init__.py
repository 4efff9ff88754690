"""What the model reads, and in which order: pure functions from a story to a plan."""
