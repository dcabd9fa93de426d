"""Records and their rules, with no storage, threads or Qt."""
