"""Building the package, and setting up a checkout."""
