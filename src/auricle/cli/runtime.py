"""The commands of the plain install."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Option

from auricle.cli.console import progress_bar, say
from auricle.cli.outputs import chosen_formats, deliver, for_each, source_of, write
from auricle.errors import OptionError, warn
from auricle.formats import FORMATS
from auricle.options import (
    DEFAULT_MODEL,
    Keywords,
    Options,
    Precision,
    SpeakerKeywords,
    Task,
    check_strength,
)
from auricle.transcript import Transcript

if TYPE_CHECKING:
    from auricle.pipeline import Pipeline

Files = Annotated[
    list[str], Argument(metavar="FILE", help="Audio or video files; - is standard input.")
]
Folder = Annotated[
    Path | None,
    Option("-o", "--output", metavar="DIR", help="Write DIR/<stem>.<format> instead of printing."),
]
Formats = Annotated[
    list[str] | None,
    Option(
        "-f",
        "--format",
        metavar="LIST",
        help=f"{', '.join(FORMATS)} or all, with commas between.  [default: txt; with -o, all]",
    ),
]
Threads = Annotated[int | None, Option(metavar="N", help="CPU threads.  [default: all, up to 8]")]
TrackNumber = Annotated[
    int | None, Option(metavar="N", help="The audio track, from 1.  [default: the file's own]")
]
SpeakerNetwork = Annotated[
    Path | None, Option(metavar="DIR", help="A speaker network that `auricle train` made.")
]
SpeakerModel = Annotated[
    Path | None,
    Option(
        metavar="FILE|DIR",
        help="An ONNX speaker embedder in WeSpeaker's convention, or a timbre network of your own.",
    ),
]
NamedVoices = Annotated[
    list[str] | None,
    Option("--voice", metavar="NAME=FILE", help="Name whoever speaks in FILE. May be repeated."),
]
StoreFolder = Annotated[
    Path | None, Option(metavar="DIR", help="Name the people that `auricle voices add` stored.")
]
ChannelsAsSpeakers = Annotated[
    bool, Option("--channels-as-speakers", help="Each channel is one person, as in a call.")
]
PrecisionName = Annotated[str, Option(metavar="int8|float32", help="The arithmetic of the model.")]
Quiet = Annotated[bool, Option("-q", "--quiet", help="Show no progress bar.")]


def transcribe(
    files: Files,
    output: Folder = None,
    format: Formats = None,
    model: Annotated[
        str,
        Option(metavar="NAME", help="A Whisper size (tiny, base, small, ...), hub id or folder."),
    ] = DEFAULT_MODEL,
    language: Annotated[
        str | None, Option(metavar="CODE", help="Such as en, en-US or English.  [default: detect]")
    ] = None,
    speakers: Annotated[
        str, Option(metavar="auto|off|N|MIN-MAX", help="How many people speak.")
    ] = "auto",
    voice: NamedVoices = None,
    voice_store: StoreFolder = None,
    channels_as_speakers: ChannelsAsSpeakers = False,
    denoise: Annotated[
        bool,
        Option("--denoise", help="Take out part of the noise first. It helps a little at most."),
    ] = False,
    emotion: Annotated[
        bool,
        Option("--emotion", help="Mark how each segment sounds; see `auricle emotion --help`."),
    ] = False,
    task: Annotated[
        str, Option(metavar="transcribe|translate", help="translate writes English.")
    ] = "transcribe",
    prompt: Annotated[
        str | None, Option(metavar="TEXT", help="Names and jargon, spelled as you want them.")
    ] = None,
    beam_size: Annotated[int, Option(metavar="N", help="1 is greedy search.")] = 1,
    track: TrackNumber = None,
    precision: PrecisionName = "int8",
    batch_size: Annotated[
        int | None, Option(metavar="N", help="Windows decoded together; fewer take less memory.")
    ] = None,
    speaker_model: SpeakerModel = None,
    speaker_network: SpeakerNetwork = None,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Write who said what in each recording."""
    chosen = chosen_formats(format, output)
    keywords = Keywords(
        language=language,
        task=cast(Task, task),
        prompt=prompt,
        beam_size=beam_size,
        speakers=speakers,
        voices=_voice_files(voice),
        voice_store=voice_store,
        channels_as_speakers=channels_as_speakers,
        denoise=denoise,
        emotion=emotion,
        track=track,
    )
    Options(**keywords)  # Refuses a bad option before anything is loaded.
    from auricle.pipeline import Pipeline

    pipeline = Pipeline(
        model,
        precision=cast(Precision, precision),
        threads=threads,
        batch_size=batch_size,
        speaker_network=speaker_network,
        speaker_model=speaker_model,
    )
    _prepare(pipeline, keywords)

    def work(file: str) -> Transcript:
        with progress_bar(Path(file).name, shown=not quiet) as move:
            transcript = pipeline.transcribe(source_of(file), on_progress=move, **keywords)
        if not transcript.segments:
            warn(f"{file}: no speech found")
        return transcript

    deliver(files, output, chosen, work)


def diarize(
    files: Files,
    output: Folder = None,
    speakers: Annotated[
        str, Option(metavar="auto|N|MIN-MAX", help="How many people speak.")
    ] = "auto",
    voice: NamedVoices = None,
    voice_store: StoreFolder = None,
    channels_as_speakers: ChannelsAsSpeakers = False,
    track: TrackNumber = None,
    speaker_model: SpeakerModel = None,
    speaker_network: SpeakerNetwork = None,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Write who speaks when, as RTTM, without recognising the words."""
    keywords = SpeakerKeywords(
        speakers=speakers,
        voices=_voice_files(voice),
        voice_store=voice_store,
        channels_as_speakers=channels_as_speakers,
        track=track,
    )
    Options(**keywords)
    from auricle.pipeline import Pipeline

    pipeline = Pipeline(
        threads=threads, speaker_network=speaker_network, speaker_model=speaker_model
    )
    _prepare(pipeline, keywords)

    def work(file: str) -> Transcript:
        with progress_bar(Path(file).name, shown=not quiet) as move:
            turns = pipeline.diarize(source_of(file), on_progress=move, **keywords)
        if not turns:
            warn(f"{file}: no speech found")
        return Transcript(turns=tuple(turns))

    deliver(files, output, ["rttm"], work)


def denoise(
    files: Files,
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="Write DIR/<stem>.wav.")],
    format: Annotated[
        str, Option("-f", "--format", metavar="wav|flac", help="The kind of file to write.")
    ] = "wav",
    strength: Annotated[
        float, Option(metavar="0..1", help="Less than 1 mixes the original back in.")
    ] = 1.0,
    causal: Annotated[
        bool, Option("--causal", help="Use the model for live audio, which never looks ahead.")
    ] = False,
    model: Annotated[
        Path | None, Option(metavar="DIR", help="A denoiser that `auricle train` made.")
    ] = None,
    track: TrackNumber = None,
    threads: Annotated[int, Option(metavar="N", help="CPU threads.")] = 1,
    quiet: Quiet = False,
) -> None:
    """Take the noise out of each recording. Its rate, channels and length stay."""
    from auricle.audio.writing import AUDIO_FORMATS
    from auricle.denoising.denoiser import Denoiser

    if (format := format.lower()) not in AUDIO_FORMATS:
        raise OptionError(f"format must be {' or '.join(AUDIO_FORMATS)}, not {format!r}")
    check_strength(strength)
    denoiser = Denoiser(model, causal=causal, threads=threads)

    def work(file: str, stem: str) -> bool:
        def clean_into(path: Path) -> None:
            with progress_bar(Path(file).name, shown=not quiet) as move:
                denoiser.write(
                    source_of(file), path, strength=strength, track=track, on_progress=move
                )

        return write(output, stem, [format], clean_into)

    for_each(files, output, [format], work)


def convert(
    files: Annotated[list[str], Argument(metavar="T.json", help="Saved transcripts.")],
    output: Folder = None,
    format: Formats = None,
) -> None:
    """Rewrite a saved JSON transcript in other formats."""
    deliver(files, output, chosen_formats(format, output), Transcript.load)


def download(
    models: Annotated[
        list[str] | None, Argument(metavar="MODEL", help=f"[default: {DEFAULT_MODEL}]")
    ] = None,
    precision: PrecisionName = "int8",
) -> None:
    """Fetch and convert models now, so that they work without a network."""
    from auricle.pipeline import Pipeline

    for model in models or [DEFAULT_MODEL]:
        Pipeline(model, precision=cast(Precision, precision)).prepare()
        say(f"{model} is ready for offline use")


def _voice_files(pairs: list[str] | None) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {}
    for pair in pairs or ():
        name, _, file = pair.partition("=")
        if not (name and file):
            raise OptionError(f"--voice takes NAME=FILE, not {pair!r}")
        files.setdefault(name.strip(), []).append(file)
    return files


def _prepare(pipeline: "Pipeline", keywords: SpeakerKeywords) -> None:
    """Before any bar of ours, as a download draws its own. Voices are heard once for all files."""
    files = keywords["voices"] or {}
    keywords["voices"] = {name: pipeline.enrol(name, *files[name]) for name in files}
    pipeline.prepare(**keywords)
