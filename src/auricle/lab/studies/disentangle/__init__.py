"""Does a slow head carry the speaker? The tests of the Disentangled-Transformer."""
