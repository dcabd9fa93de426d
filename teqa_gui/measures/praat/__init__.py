"""Praat computations, and the worker process that runs them."""
