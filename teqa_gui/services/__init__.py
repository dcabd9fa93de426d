"""Use cases that the window and the command line share. Nothing here imports Qt."""
