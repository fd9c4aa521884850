"""Scores of words, speakers, classes and speech quality. Most need the `evaluate` extra."""
