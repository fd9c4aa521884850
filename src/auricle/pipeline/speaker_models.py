"""The diarizers that a pipeline's options ask for, opened on first use and kept."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path

from auricle.diarization.diarizer import ClusteringDiarizer
from auricle.diarization.embedders import TIMBRE, open_embedder
from auricle.diarization.protocols import Diarizer, SpeakerEmbedder
from auricle.diarization.segmentation import REPOSITORY, PowersetSegmenter, segmentation_graph
from auricle.diarization.slow_head import SPEAKERS, SlowHeadSegmenter, SpeakerNetwork
from auricle.options import PathLike, RuntimeOptions
from auricle.runtime.encoders import Encoder


class SpeakerModels:
    """`encoder` opens the encoder that a card names, given who asks for it."""

    def __init__(
        self,
        options: RuntimeOptions,
        threads: int,
        encoder: Callable[[Mapping[str, str], str], Encoder],
    ) -> None:
        self._options, self._threads, self._encoder = options, threads, encoder
        self._is_slow_head = options["diarizer"] == "slow-head" or bool(options["speaker_network"])

    @cached_property
    def embedder(self) -> SpeakerEmbedder:
        """Both diarizers share it, so one stored voice serves both."""
        return open_embedder(self._options["speaker_model"], self._threads)

    @cached_property
    def for_files(self) -> Diarizer:
        """The diarizer of a whole recording."""
        if self._is_slow_head:
            return self.for_live
        embedder = self.embedder  # A fault in it shows before any download.
        return ClusteringDiarizer(PowersetSegmenter(segmentation_graph(), self._threads), embedder)

    @cached_property
    def for_live(self) -> Diarizer:
        """The slow head, which costs little on a window that is read again and again."""
        network = SpeakerNetwork(self._options["speaker_network"], self._threads)
        embedder = self.embedder
        encoder = self._encoder(network.card.encoder, "the speaker network")
        return ClusteringDiarizer(SlowHeadSegmenter(network, encoder), embedder)

    @property
    def names(self) -> tuple[str, str]:
        """What a transcript calls the segmenter and the embedder. They hold no paths."""
        slow_head = _name(self._options["speaker_network"], SPEAKERS)
        embedder = _name(self._options["speaker_model"], TIMBRE)
        return slow_head if self._is_slow_head else REPOSITORY, embedder


def _name(chosen: PathLike | None, shipped: str) -> str:
    return Path(chosen).resolve().name if chosen else f"auricle/{shipped}"
