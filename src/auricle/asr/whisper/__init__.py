"""OpenAI's Whisper, converted from its safetensors and run without PyTorch."""
