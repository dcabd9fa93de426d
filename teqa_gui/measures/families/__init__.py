"""One module per family of measures. The catalogue reads each module's `MEASURES`."""
