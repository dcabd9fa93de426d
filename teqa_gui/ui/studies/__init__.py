"""The Studies window: listening tests, their results, and custom models."""
