"""Fuzz one parser: python -m tests.fuzz TARGET [libFuzzer's flags, or files to try again]."""

import random
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["auricle"]):
    from tests.fuzz.mutations import mutated
    from tests.fuzz.targets import TARGETS


def mutate(content, most, seed):
    if seed % 3:
        try:
            if len(changed := mutated(content, random.Random(seed))) <= most:
                return changed
        except (ValueError, RecursionError):
            pass
    return atheris.Mutate(content, most)


def main(name="", *arguments):
    if name not in TARGETS:
        sys.exit(f"{__doc__}\nTargets: {', '.join(TARGETS)}")
    target, home = TARGETS[name], Path("build", "fuzz", name)
    (corpus := home / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    flags = ["-max_total_time=30", "-timeout=5", "-max_len=8192", f"-artifact_prefix={home}/"]
    inputs = [str(corpus)] if all(argument.startswith("-") for argument in arguments) else []
    # libFuzzer ends the process itself, so nothing would remove a folder outside `home`.
    path = target.prepared(Path(tempfile.mkdtemp(dir=home)).resolve())
    atheris.Setup(
        [sys.argv[0], *flags, *arguments, *inputs],
        lambda content: target.error_message(path, content),
        custom_mutator=mutate,
    )
    atheris.Fuzz()


main(*sys.argv[1:])
