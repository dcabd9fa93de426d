"""Audio input and output: file decoding, capture and playback."""
