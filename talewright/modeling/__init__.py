"""Models, and the one decode loop that runs above all of them. Knows nothing of stories."""
