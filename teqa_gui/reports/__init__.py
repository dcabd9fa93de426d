"""PDF reports, plain-text notes and CSV tables."""
