"""The timbre network: the speaker embedder that reads log-mel frames."""
