"""The Progress tab, which charts trends across visits."""
