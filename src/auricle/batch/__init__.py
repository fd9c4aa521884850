"""Many recordings as one job, which can be stopped at any moment and goes on where it was."""
