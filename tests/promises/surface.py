"""What programs can rely on, a line each: python -m tests.promises.surface records it.

That is the flags, the routes, and the Python names that the user docs show.
"""

import dataclasses
import inspect
import re
from importlib import import_module
from pathlib import Path
from unittest.mock import Mock

import typer

import auricle
from auricle import options
from auricle.cli import app
from auricle.compress.methods import MethodKeywords
from auricle.formats.options import FormatOptions
from auricle.live.transcriber import LiveTranscriber
from auricle.pipeline.stream import Stream
from auricle.server.app import create_app
from tests.helpers import ROOT

RECORD = Path(__file__).with_name("surface.txt")
# These modules are fixed homes. Add a name here when a user doc first shows it.
NAMES = {
    "auricle": """transcribe diarize denoise emotion classify Pipeline Denoiser StreamingDenoiser
        Audio Classifier Classification Transcript Segment Word Turn Voice VoiceStore AuricleError
        AuricleWarning align""",
    "auricle.editing": """rename_speakers assign_speaker split_segment join_segments replace_text
        clean redact""",
    "auricle.formats": "write render read",
    "auricle.errors": "AudioError ModelError OptionError FormatError MissingExtraError",
    "auricle.audio.recording": "read_audio",
    "auricle.classification.features": "band_powers log_bands with_deltas",
    "auricle.lab.corpora.labelled": "load",
    "auricle.lab.tasks.recogniser": "TrainedRecogniser",
    "auricle.evaluation.words": "word_errors speaker_word_errors",
    "auricle.evaluation.references": "paired score",
    "auricle.evaluation.speakers": "speaker_errors",
    "auricle.evaluation.classes": "class_scores calibration_error",
    "auricle.evaluation.quality": "scores",
    "auricle.compress": """compress_model compress_table load load_tokenizer save add_token
        replace_token remove_token Calibration Table TableEmbedding TableOutput with_rows
        without_rows energy""",
    "auricle.nn.positions": "create",
    "auricle.nn.enhancement": "noise_at magnitude_target",
    "auricle.nn.enhancer": "Enhancer EnhancerSize paper_optimiser",
    "auricle.nn.hrf": "expand fold folded_state_dict",
    "auricle.nn.classifiers": "create widen cost",
    "auricle.nn.laya": "attach",
    "auricle.nn.disentangle": "slowness_penalty DisentangledLayer head_statistics",
    "auricle.nn.hybrid": "HybridRecogniser PAPER SMALL",
    "auricle.nn.joint_search": "joint_search greedy_ctc",
    "auricle.nn.activity": """LinearDiarizer ActivityDecoder EndToEndDiarizer permutation_free_loss
        frame_errors""",
}
_RETURNED = {"Pipeline.stream()": Stream, "Pipeline.live()": LiveTranscriber}
_KEYWORDS = {
    "Pipeline": options.RuntimeOptions,
    "transcribe": options.TranscribeOptions,
    "diarize": options.DiarizeOptions,
    "align": options.AlignOptions,
    "write": FormatOptions,
    "render": FormatOptions,
    "live": options.LiveOptions,
}
_PACKAGE = Path(auricle.__file__).parent
_FOR_DEVELOPERS = ("architecture.md", "contributing.md", "benchmarks.md")


def _code_in_user_docs():
    pages = [x for x in sorted(ROOT.glob("docs/*.md")) if x.name not in _FOR_DEVELOPERS]
    text = "\n".join(page.read_text("utf-8") for page in [ROOT / "README.md", *pages])
    found = re.findall(r"```python\n(.*?)```|```.*?```|`([^`\n]+)`", text, re.S)
    return "\n".join(block or span for block, span in found)


_CODE = _code_in_user_docs()
_WORDS = set(re.findall(r"\w+", _CODE))


def _shown(value):
    """Without addresses or the package's place, which differ from run to run."""
    if isinstance(value, Path) and value.is_relative_to(_PACKAGE):
        return f"<auricle>/{value.relative_to(_PACKAGE).as_posix()}"
    if inspect.ismethod(value):  # A logger's repr holds its level, which other tests change.
        return value.__qualname__
    return "..." if " at 0x" in repr(value) else repr(value)


def _signature(thing):
    parts = []
    for parameter in inspect.signature(thing).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY:
            if parameter.name not in _WORDS:
                continue
            if not any(part[0] == "*" for part in parts):
                parts.append("*")
        bare = str(parameter.replace(annotation=parameter.empty, default=parameter.empty))
        given = parameter.default is not parameter.empty
        parts.append(f"{bare}={_shown(parameter.default)}" if given else bare)
    return f"({', '.join(parts)})"


def _is_ours(thing):
    home = thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", None)
    return (home or "").startswith("auricle")


def _members(name, thing):
    fields = [x.name for x in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
    for member in sorted({*vars(thing), *fields} & _WORDS):
        value = None if member in fields else getattr(thing, member)
        imported = inspect.ismodule(thing) and getattr(value, "__module__", "") != thing.__name__
        if not (member.startswith("_") or imported):
            yield from _described(f"{name}.{member}", value)


def _described(name, thing):
    if inspect.isclass(thing):
        constructed = re.search(rf"\b{thing.__name__}\(", _CODE)
        yield name + (_signature(thing) if constructed else "")
    else:
        yield name + (_signature(thing) if inspect.isroutine(thing) and _is_ours(thing) else "")
    if inspect.isclass(thing) or inspect.ismodule(thing):
        yield from _members(name, thing)


def python():
    for home, names in NAMES.items():
        for name in names.split():
            yield from _described(f"{home}.{name}", getattr(import_module(home), name))
    for name, kind in _RETURNED.items():
        yield from _members(name, kind)
    for name, group in _KEYWORDS.items():
        declared = sorted(options.declarations(group).items())
        yield from (f"{name}(**keywords): {key}={x.default!r}" for key, x in declared)
    yield from (f"compress_model(**keywords): {key}" for key in MethodKeywords.__annotations__)


def flags(command, name="auricle"):
    for parameter in command.params:
        default = "required" if parameter.required else _shown(parameter.default)
        yield f"{name} {'/'.join(parameter.opts + parameter.secondary_opts)}: {default}"
    for word, inner in sorted(getattr(command, "commands", {}).items()):
        yield from flags(inner, f"{name} {word}")


def routes(router):
    for route in router.routes:
        if hasattr(route, "endpoint"):
            yield from (f"{method} {route.path}" for method in getattr(route, "methods", ["WS"]))
        else:
            yield from routes(route.original_router)


def surface():
    commands = sorted(flags(typer.main.get_command(app)))
    return [*python(), *commands, *sorted(set(routes(create_app(Mock()))))]


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in surface()), encoding="utf-8")
