"""The Diagnostic Rhyme Test: its word lists, stored records and scores."""
