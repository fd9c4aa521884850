"""OpenAI's realtime transcription protocol, over a WebSocket."""

from auricle.server.realtime.route import router

__all__ = ["router"]
