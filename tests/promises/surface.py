"""What programs can rely on, a line each: python -m tests.promises.surface records it."""

import inspect
import pkgutil
from importlib import import_module
from pathlib import Path
from unittest.mock import Mock

import typer

import auricle
from auricle import compress, evaluation, nn
from auricle.cli import app
from auricle.server import audio, live
from auricle.server.app import create_app

RECORD = Path(__file__).with_name("surface.txt")
_PACKAGE = Path(auricle.__file__).parent
_KEYWORDS = ("Keywords", "LiveKeywords", "SpeakerKeywords")


def _shown(value):
    """Without addresses or the package's place, which differ from run to run."""
    if isinstance(value, Path) and value.is_relative_to(_PACKAGE):
        return f"<auricle>/{value.relative_to(_PACKAGE).as_posix()}"
    return "..." if " at 0x" in repr(value) else repr(value)


def _signature(thing):
    parts = []
    for parameter in inspect.signature(thing).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and not any(x[0] == "*" for x in parts):
            parts.append("*")
        bare = str(parameter.replace(annotation=parameter.empty, default=parameter.empty))
        given = parameter.default is not parameter.empty
        parts.append(f"{bare}={_shown(parameter.default)}" if given else bare)
    return f"({', '.join(parts)})"


def _described(name, thing):
    if inspect.isclass(thing):
        if any("__init__" in vars(base) for base in thing.__mro__ if _is_ours(base)):
            name_and_call = name + _signature(thing)
        else:
            name_and_call = name
        yield name_and_call
        for member in sorted(vars(thing)):
            if not member.startswith("_") and member not in getattr(thing, "__annotations__", {}):
                yield from _described(f"{name}.{member}", getattr(thing, member))
    else:
        yield name + (_signature(thing) if inspect.isroutine(thing) and _is_ours(thing) else "")


def _is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("auricle")


def python():
    for package in (auricle, compress):
        for name in package.__all__:
            yield from _described(f"{package.__name__}.{name}", getattr(package, name))
    homes = ["auricle.errors", "auricle.formats"]
    for package in (evaluation, nn):
        homes += [x.name for x in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")]
    for home in homes:
        for name, thing in sorted(vars(import_module(home)).items()):
            if not name.startswith("_") and getattr(thing, "__module__", None) == home:
                yield from _described(f"{home}.{name}", thing)
    for home, name in (("pipeline", "Stream"), ("live", "Live")):
        yield from _described(name, getattr(import_module(f"auricle.{home}"), name))
    for name in _KEYWORDS:
        yield f"{name}: {', '.join(sorted(getattr(auricle.options, name).__annotations__))}"


def flags(command, name="auricle"):
    for parameter in command.params:
        default = "required" if parameter.required else _shown(parameter.default)
        yield f"{name} {'/'.join(parameter.opts + parameter.secondary_opts)}: {default}"
    for word, inner in sorted(getattr(command, "commands", {}).items()):
        yield from flags(inner, f"{name} {word}")


def routes():
    every = [*create_app(Mock()).routes, *audio.router.routes, *live.router.routes]
    for route in (route for route in every if hasattr(route, "endpoint")):
        yield from (f"{method} {route.path}" for method in getattr(route, "methods", ["WS"]))


def surface():
    return [*python(), *flags(typer.main.get_command(app)), *sorted(set(routes()))]


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in surface()), encoding="utf-8")
