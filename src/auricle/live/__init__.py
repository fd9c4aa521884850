"""Transcribing a stream while it goes on."""
