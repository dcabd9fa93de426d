"""The guided visit."""
