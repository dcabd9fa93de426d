"""The rhyme test: the patient's reading, the listener's choices and the results."""
