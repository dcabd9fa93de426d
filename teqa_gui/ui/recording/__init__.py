"""The recording and analysis tab."""
