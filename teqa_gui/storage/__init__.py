"""The clinic on disk: the only package with SQL, keys or the clinic's files."""
