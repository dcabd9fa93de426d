"""Listening studies, and custom models trained on a clinic's ratings."""
