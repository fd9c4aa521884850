"""The tiny classifier, which can also be exported as C."""
