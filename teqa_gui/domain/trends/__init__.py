"""Trends of measures and ratings across visits, and comparison with the baseline."""
