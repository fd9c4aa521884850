"""The flags that several commands share, and making flags of the options in `auricle.options`."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin, is_typeddict

from typer import Argument, Option

from auricle import options
from auricle.errors import OptionError
from auricle.formats import FORMATS, USUAL_FORMATS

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
        f"[default: txt; with -o, {', '.join(USUAL_FORMATS)}]",
    ),
]
Quiet = Annotated[bool, Option("-q", "--quiet", help="Show no progress bar.")]


@dataclass(frozen=True)
class Flags:
    """Annotates a group of options in a command's signature, to choose which become flags."""

    only: tuple[str, ...] = ()
    """The options that get a flag. All do if it is empty."""
    without: tuple[str, ...] = ()
    metavars: Mapping[str, str] = field(default_factory=dict, hash=False)
    """What the help shows for an option of which this command takes only some values."""

    def options_of(self, group: type) -> dict[str, options.Option]:
        """The declarations of the chosen options, by name."""
        without = (*self.without, "sample_rate")  # Only an array needs one, and a file is none.
        return {
            name: replace(option, metavar=self.metavars.get(name, option.metavar))
            for name, option in options.declarations(group).items()
            if name in (self.only or [name]) and name not in without
        }


ThreadsFlag = Annotated[options.RuntimeOptions, Flags(only=("threads",))]
TrackFlag = Annotated[options.DiarizeOptions, Flags(only=("track",))]
SpeakerModelFlags = Annotated[
    options.RuntimeOptions, Flags(only=("diarizer", "speaker_model", "speaker_network", "threads"))
]
RecogniserFlags = Annotated[
    options.ModelOptions, Flags(without=("batch_size", "speaker_model", "speaker_network"))
]


def with_declared_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each parameter that is a group of options by a flag for each option in it.

    The command gets the group as a dict of checked values.
    """
    groups, parameters = dict[str, dict[str, options.Option]](), list[inspect.Parameter]()
    for parameter in inspect.signature(command).parameters.values():
        if declared := _declared_in(parameter.annotation):
            groups[parameter.name] = declared
            parameters += (_flag(name, option) for name, option in declared.items())
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))

    @functools.wraps(command)
    def with_groups(**arguments: Any) -> None:
        values = {
            group: {name: _value(name, x, arguments.pop(name)) for name, x in declared.items()}
            for group, declared in groups.items()
        }
        command(**arguments, **values)

    with_groups.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_groups.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_groups


def _declared_in(annotation: Any) -> dict[str, options.Option]:
    """The options that a parameter stands for. Empty unless it is a group."""
    annotated = get_origin(annotation) is Annotated
    group, flags = get_args(annotation)[:2] if annotated else (annotation, Flags())
    return flags.options_of(group) if is_typeddict(group) else {}


def _flag(name: str, option: options.Option) -> inspect.Parameter:
    kind: Any = list[str] if option.repeated else option.text_type
    spelling = "--voice" if name == "voices" else f"--{name.replace('_', '-')}"
    if option.default is True:  # Only the flag that turns it off.
        spelling = f" /--no-{spelling[2:]}"
    kind = kind | None if option.default is None else kind
    annotation: Any = Annotated[
        kind,
        Option(
            spelling,
            metavar=option.metavar,
            help=option.help,
            show_default=option.default is not True,
        ),
    ]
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
