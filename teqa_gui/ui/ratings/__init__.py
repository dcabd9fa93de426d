"""The Score sheet tab, for perceptual ratings and questionnaires."""
