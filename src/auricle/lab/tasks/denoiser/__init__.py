"""The denoiser: its network, its mixtures of speech and noise, its losses and recipes."""
