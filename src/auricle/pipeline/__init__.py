"""Wiring the stages together: windows, workers and resuming."""
