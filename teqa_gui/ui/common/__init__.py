"""Widgets and controllers that the UI features share."""
