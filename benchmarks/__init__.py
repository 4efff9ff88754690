"""Measurements of speed. Each prints ratios taken in one run."""
