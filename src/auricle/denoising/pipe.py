"""Denoising as a filter between two pipes."""

import math
import shutil
from io import BufferedIOBase
from typing import IO

from auricle.audio.recording import check_finite
from auricle.audio.sample_stream import SampleForm, arriving, read_wav_header
from auricle.base.arrays import Floats
from auricle.denoising.network import GainNetwork
from auricle.denoising.stream import NoiseFilter


def filter_pipe(
    source: BufferedIOBase,
    sink: IO[bytes],
    network: GainNetwork,
    raw: SampleForm | None,
    strength: float,
) -> None:
    """Write each cleaned sample as soon as it is ready, in the form in which it came.

    The input is WAV unless its `raw` form is given. As many samples go out as came in, so a WAV
    file's header and its other chunks are passed on as they are.
    """

    def checked(block: Floats) -> Floats:
        check_finite(block, "-")
        return block

    header, form, length = (b"", raw, math.inf) if raw else read_wav_header(source)
    cleaner = NoiseFilter(network, form.rate, form.channels, strength, bounded=not form.is_float)
    sink.write(header)
    sink.flush()
    for block in cleaner.run(map(checked, arriving(source, form, length))):
        sink.write(form.encoded(block))
        sink.flush()
    shutil.copyfileobj(source, sink)
    sink.flush()
