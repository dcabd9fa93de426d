"""Display and correction of the segments of a take."""
