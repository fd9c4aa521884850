"""The flags that several commands share, and making flags of the options in `auricle.options`."""

import functools
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin, is_typeddict

from typer import Argument, Option

from auricle import options
from auricle.errors import OptionError
from auricle.formats import FORMATS

STDIN = "-"

Files = Annotated[
    list[str], Argument(metavar="FILE", help="Audio or video files; - is standard input.")
]
Folder = Annotated[
    Path | None,
    Option(
        "-o",
        "--output",
        metavar="DIR",
        callback=lambda folder: None if str(folder) == "-" else folder,
        help="Write DIR/<stem>.<format> instead of printing. - prints.",
    ),
]
Formats = Annotated[
    list[str] | None,
    Option(
        "-f",
        "--format",
        metavar="LIST",
        help=f"{', '.join(FORMATS)} or all, with commas between.  "
        "[default: txt; with -o, all but html]",
    ),
]
Quiet = Annotated[bool, Option("-q", "--quiet", help="Show no progress bar.")]


class Only:
    """Annotates a group of options: the command has flags for these alone."""

    def __init__(self, *names: str) -> None:
        self._names = names

    def __contains__(self, name: str) -> bool:
        return name in self._names


class Without(Only):
    """Annotates a group of options: the command has flags for all but these."""

    def __contains__(self, name: str) -> bool:
        return not super().__contains__(name)


Threads = Annotated[options.RuntimeOptions, Only("threads")]
Track = Annotated[options.DiarizeOptions, Only("track")]
SpeakerModels = Annotated[
    options.RuntimeOptions, Only("speaker_model", "speaker_network", "threads")
]


def with_declared_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each parameter that is a group of options by a flag for each option in it.

    The command gets the group as a dict of checked values.
    """
    groups, parameters = dict[str, dict[str, options.Option]](), list[inspect.Parameter]()
    for parameter in inspect.signature(command).parameters.values():
        if declared := dict(_declared_in(parameter.annotation)):
            groups[parameter.name] = declared
            parameters += (_flag(name, option) for name, option in declared.items())
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))

    @functools.wraps(command)
    def gathered(**arguments: Any) -> None:
        values = {
            group: {name: _value(name, x, arguments.pop(name)) for name, x in declared.items()}
            for group, declared in groups.items()
        }
        command(**arguments, **values)

    gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered


def _declared_in(annotation: Any) -> Iterator[tuple[str, options.Option]]:
    annotated = get_origin(annotation) is Annotated
    group, wanted = get_args(annotation)[:2] if annotated else (annotation, Without())
    if is_typeddict(group):
        for name, option in options.declarations(group).items():
            if name in wanted and name != "sample_rate":  # Only an array needs one.
                yield name, option


def _flag(name: str, option: options.Option) -> inspect.Parameter:
    kind: Any = list[str] if name == "voices" else option.text_type
    spelling = "--voice" if name == "voices" else f"--{name.replace('_', '-')}"
    kind = kind | None if option.default is None else kind
    annotation: Any = Annotated[kind, Option(spelling, metavar=option.metavar, help=option.help)]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=annotation
    )


def _value(name: str, option: options.Option, given: Any) -> Any:
    return option.checked(name, _voice_files(given or []) if name == "voices" else given)


def _voice_files(pairs: list[str]) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {}
    for pair in pairs:
        name, _, file = pair.partition("=")
        if not (name and file):
            raise OptionError(f"--voice takes NAME=FILE, not {pair!r}")
        files.setdefault(name.strip(), []).append(file)
    return files
