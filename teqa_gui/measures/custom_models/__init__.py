"""Custom models, trained on a clinic's ratings."""
