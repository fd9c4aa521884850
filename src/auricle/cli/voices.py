"""`auricle voices`: the people whom later recordings should name."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from auricle.cli.console import print_message
from auricle.cli.inputs import source_of
from auricle.cli.options import Flags
from auricle.options import RuntimeOptions, checked_name

app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Keep voices, for --voice-store to name."
)

Store = Annotated[Path, Argument(metavar="STORE", help="The store's folder.")]
Name = Annotated[str, Argument(metavar="NAME")]


@app.command()
def add(
    store: Store,
    name: Name,
    files: Annotated[
        list[str], Argument(metavar="FILE", help="That person alone, for 10 s or more in all.")
    ],
    replace: Annotated[bool, Option("--replace", help="Replace a voice of that name.")] = False,
    *,
    models: Annotated[RuntimeOptions, Flags(only=("speaker_model", "threads"))],
) -> None:
    """Store a voice, with up to 30 s of its speech. Ask its owner first."""
    from auricle.diarization.voices import VoiceStore
    from auricle.pipeline.pipeline import Pipeline

    voices, name = VoiceStore(store), checked_name(name)
    pipeline = Pipeline(**models)
    voice = pipeline.enrol(name, *map(source_of, files))
    voices.add(voice, replace=replace)
    print_message(f"stored {name} in {store}, with {voice.seconds:.0f} s of speech")


@app.command("list")
def show(store: Store) -> None:
    """Print each voice's name, its seconds of speech and the model that made it."""
    from auricle.diarization.voices import VoiceStore

    for voice in VoiceStore(store).voices():
        print(f"{voice.name}\t{voice.seconds:.1f} s\t{voice.model}")


@app.command()
def remove(store: Store, name: Name) -> None:
    """Delete a voice and its speech."""
    from auricle.diarization.voices import VoiceStore

    VoiceStore(store).remove(name)
    print_message(f"removed {name} from {store}")
