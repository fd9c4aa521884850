"""Training, export, calibration and the studies. Needs the `lab` extra."""
