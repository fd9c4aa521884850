"""Whisper: graphs from safetensors, search and word times."""
