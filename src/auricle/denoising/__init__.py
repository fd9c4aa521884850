"""Taking noise out of speech, at any sample rate, block by block."""
