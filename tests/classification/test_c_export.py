import json
import re
import shutil
import subprocess

import numpy as np
import pytest

from auricle import Classifier
from auricle.classification.c_export import write_c
from auricle.classification.network import ClassifierNetwork
from auricle.classification.pieces import power_pieces
from auricle.errors import ModelError
from auricle.models.cards import SHIPPED, Card
from tests.helpers import RATE, STRICT_C, compiled, run_c, silence

pytestmark = pytest.mark.slow  # It compiles and runs programs.
TINY = SHIPPED / "tiny-emotion"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    write_c("tiny-emotion", path := tmp_path_factory.mktemp("c") / "model.c")
    return path


@pytest.fixture(scope="module")
def program(source):
    return compiled(source, "-fsanitize=address,undefined", "-fno-sanitize-recover=all")


@pytest.mark.parametrize("length", [400, 1000, 30_000, 64_239, 64_240, 64_400, 150_000])
@pytest.mark.parametrize("gain", [0.01, 5.0])
def test_c_equals_onnx(length, gain, program, a):
    samples = np.clip(a[0][4000:][:length] * gain * 32767 + 50, -32768, 32767).astype(np.int16)
    network, found = ClassifierNetwork(TINY), run_c(program, samples)
    wanted = network.pooled(map(network.of_powers, power_pieces([samples / 32768])))
    assert found == pytest.approx(wanted.probabilities, abs=1e-4)
    if length < 16_000:  # Too short to be speech, which only the runtime looks for.
        assert Classifier(TINY).classify(samples) is None
    else:  # Reading a recording also takes each block's offset out.
        assert found == pytest.approx(Classifier(TINY).classify(samples).probabilities, abs=5e-3)


def test_silence_has_no_class_in_either(program):
    for samples in (np.arange(399, dtype=np.int16), silence(5).astype(np.int16)):
        assert Classifier("tiny-emotion").classify(samples) is None
        assert run_c(program, samples) is None


def test_less_memory_changes_nothing_for_a_clip_that_fits(source, program, a):
    samples = (a[0][:RATE] * 32767).astype(np.int16)
    assert run_c(compiled(source, "-DAURICLE_STEPS=25"), samples) == run_c(program, samples)


def test_it_takes_what_the_card_says_and_no_heap(source):
    figures, folder = Card.load(TINY, "tiny").figures, source.parent
    subprocess.run(
        [*STRICT_C, "-c", "-fno-stack-protector", source, "-o", folder / "model.o"], check=True
    )
    symbols = subprocess.check_output(["nm", "-u", folder / "model.o"], text=True).split()
    assert set(symbols) <= {"U", "logf", "expf", "sqrtf", "memset", "memmove", "memcpy"}

    sizes = " + ".join(
        f"sizeof {x}" for x in re.findall(r"static const \w+ (\w+)\[\d+\]", source.read_text())
    )
    (folder / "sizes.c").write_text(
        '#include "model.c"\n#include <stdio.h>\n'
        f'int main(void) {{ printf("%zu %zu", {sizes}, sizeof(auricle_state)); return 0; }}\n'
    )
    subprocess.run([*STRICT_C, folder / "sizes.c", "-o", folder / "sizes", "-lm"], check=True)
    found = list(map(int, subprocess.check_output([folder / "sizes"]).split()))
    assert found == [figures["c_constant_bytes"], figures["c_state_bytes"]]
    assert figures["parameters"] <= 10_000


def test_labels_stay_text(tmp_path, a):
    labels = ['"};', "*/", "a\\", "??/ %n", "日本語 7", "$steps"]
    card = json.loads((TINY / "card.json").read_bytes())
    shutil.copytree(TINY, tmp_path / "m")
    (tmp_path / "m" / "card.json").write_text(json.dumps(card | {"classes": labels}))
    write_c(tmp_path / "m", tmp_path / "model.c")
    assert list(run_c(compiled(tmp_path / "model.c"), (a[0] * 32767).astype(np.int16))) == labels


def test_only_a_whole_tiny_model_is_taken(tmp_path):
    with pytest.raises(ModelError, match="a head model, where a tiny or detector model is needed"):
        write_c("emotion", tmp_path / "model.c")
    shutil.copytree(TINY, tmp_path / "m")
    for content in (b"", b"not a graph"):
        (tmp_path / "m" / "model.onnx").write_bytes(content)
        with pytest.raises(ModelError, match=r"not a whole tiny model|cannot be opened"):
            write_c(tmp_path / "m", tmp_path / "model.c")
    assert not (tmp_path / "model.c").exists()
