"""The commands of the plain install."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Option

from auricle.cli.console import Move, progress_bar, say
from auricle.cli.options import (
    BeamSize,
    ChannelsAsSpeakers,
    Denoise,
    Emotion,
    Files,
    Folder,
    Formats,
    Language,
    Model,
    NamedVoices,
    PrecisionName,
    Prompt,
    Quiet,
    SpeakerModel,
    SpeakerNetwork,
    Speakers,
    StoreFolder,
    TaskName,
    Threads,
    TrackNumber,
    voice_files,
)
from auricle.cli.output_folder import OutputFolder
from auricle.cli.outputs import chosen_formats, deliver, for_each, source_of, sources
from auricle.cli.overlapping import overlapped
from auricle.errors import OptionError, warn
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
    from auricle.pipeline.pipeline import Pipeline


def transcribe(
    files: Files,
    output: Folder = None,
    format: Formats = None,
    model: Model = DEFAULT_MODEL,
    language: Language = None,
    speakers: Speakers = "auto",
    voice: NamedVoices = None,
    voice_store: StoreFolder = None,
    channels_as_speakers: ChannelsAsSpeakers = False,
    denoise: Denoise = False,
    emotion: Emotion = False,
    task: TaskName = None,
    prompt: Prompt = None,
    beam_size: BeamSize = 1,
    track: TrackNumber = None,
    precision: PrecisionName = "int8",
    batch_size: Annotated[
        int | None, Option(metavar="N", help="Windows that a core decodes together.")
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
        task=cast(Task | None, task),
        prompt=prompt,
        beam_size=beam_size,
        speakers=speakers,
        voices=voice_files(voice),
        voice_store=voice_store,
        channels_as_speakers=channels_as_speakers,
        denoise=denoise,
        emotion=emotion,
        track=track,
    )
    Options(**keywords)  # Refuses a bad option before anything is loaded.
    from auricle.pipeline.pipeline import Pipeline

    pipeline = Pipeline(
        model,
        precision=cast(Precision, precision),
        threads=threads,
        batch_size=batch_size,
        speaker_network=speaker_network,
        speaker_model=speaker_model,
        resume=True,
    )
    _prepare(pipeline, keywords)

    def hear(file: str, move: Move) -> Transcript:
        return pipeline.transcribe(source(file), on_progress=move, **keywords)

    with sources(twice="html" in chosen) as source, overlapped(files, hear, threads, quiet) as work:
        deliver(files, output, chosen, work, audio=source, track=track)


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
        voices=voice_files(voice),
        voice_store=voice_store,
        channels_as_speakers=channels_as_speakers,
        track=track,
    )
    Options(**keywords)
    from auricle.pipeline.pipeline import Pipeline

    pipeline = Pipeline(
        threads=threads, speaker_network=speaker_network, speaker_model=speaker_model
    )
    _prepare(pipeline, keywords)

    def hear(file: str, move: Move) -> Transcript:
        turns = pipeline.diarize(source_of(file), on_progress=move, **keywords)
        if not turns:
            warn(f"{file}: no speech found")
        return Transcript(turns=tuple(turns))

    with overlapped(files, hear, threads, quiet) as work:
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

    outputs = OutputFolder(output, files, [format])

    def work(file: str) -> None:
        def clean_into(path: Path) -> None:
            with progress_bar(Path(file).name, shown=not quiet) as move:
                denoiser.write(
                    source_of(file), path, strength=strength, track=track, on_progress=move
                )

        outputs.write(file, clean_into)

    for_each(files, work)


def convert(
    files: Annotated[list[str], Argument(metavar="T.json", help="Saved transcripts.")],
    output: Folder = None,
    format: Formats = None,
    audio: Annotated[
        Path | None, Option(metavar="FILE", help="The recording, to be put into the html page.")
    ] = None,
    track: TrackNumber = None,
) -> None:
    """Rewrite a saved JSON transcript in other formats."""
    chosen = chosen_formats(format, output)
    if audio and (len(files) > 1 or "html" not in chosen):
        raise OptionError("--audio goes with one transcript, and with -f html")
    deliver(
        files, output, chosen, Transcript.load, audio=lambda _: audio, track=track, converting=True
    )


def download(
    models: Annotated[
        list[str] | None, Argument(metavar="MODEL", help=f"[default: {DEFAULT_MODEL}]")
    ] = None,
    precision: PrecisionName = "int8",
) -> None:
    """Fetch and convert models now, so that they work without a network."""
    from auricle.pipeline.pipeline import Pipeline

    for model in models or [DEFAULT_MODEL]:
        Pipeline(model, precision=cast(Precision, precision)).prepare()
        say(f"{model} is ready for offline use")


def _prepare(pipeline: "Pipeline", keywords: SpeakerKeywords) -> None:
    """Before any bar of ours, as a download draws its own. Voices are heard once for all files."""
    files = keywords["voices"] or {}
    keywords["voices"] = {name: pipeline.enrol(name, *files[name]) for name in files}
    pipeline.prepare(**keywords)
