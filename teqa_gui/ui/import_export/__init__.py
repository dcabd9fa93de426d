"""Dialogs and actions that export records to files and import them."""
