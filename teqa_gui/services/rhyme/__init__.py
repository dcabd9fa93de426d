"""Recording and scoring of rhyme tests."""
