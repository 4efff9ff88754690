"""The one running session that every tab and client shares. Knows nothing of Flask."""
