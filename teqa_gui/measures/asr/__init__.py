"""Offline English speech recognition, and alignment of a known text."""
