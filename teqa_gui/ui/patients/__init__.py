"""Widgets and actions for selecting and editing patients, visits and takes."""
