"""A LAYA classification head over the frozen layers of a recogniser's encoder."""
