"""A detector that listens all the time, for words or other short sounds."""
