"""A model behind another server's OpenAI-compatible completions endpoint."""
