"""The measure catalogue and the analysis pipeline."""
