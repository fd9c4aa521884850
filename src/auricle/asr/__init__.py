"""Speech recognition: the protocol, the registry, the guards, and a folder for each model."""
