"""The speaker network, which finds speaker changes and overlap in early encoder features."""
