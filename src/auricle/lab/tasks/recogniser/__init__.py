"""The Disentangled-Transformer's hybrid CTC/attention recogniser. Its network is `nn.hybrid`."""

from auricle.lab.tasks.recogniser.trained import TrainedRecogniser

__all__ = ["TrainedRecogniser"]
