import json
import shutil
import socket
import tomllib

import pytest

from auricle import Pipeline
from auricle.asr.registry import find_model
from auricle.errors import ModelError
from auricle.models.cards import CARD_FILE, GRAPH_FILE, SHIPPED, Card
from tests.helpers import ROOT


@pytest.mark.slow
def test_a_cached_model_needs_no_connection(pipeline, a, monkeypatch):
    pipeline.prepare()
    connections = []
    for owner, name in ((socket.socket, "connect"), (socket, "getaddrinfo")):
        monkeypatch.setattr(owner, name, lambda *args, **_: connections.append(args))
    assert Pipeline("base").transcribe(a[0][:40_000]).text
    assert not connections


def test_a_short_name_a_hub_id_and_a_folder_are_one_model():
    short = find_model("tiny")
    assert find_model("openai/whisper-tiny") == find_model(short.folder) == short


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ModelError, match=r"not a folder, a hub id .* tiny, tiny\.en, base"):
        find_model("huge")


@pytest.mark.parametrize("folder", sorted(SHIPPED.iterdir()), ids=lambda folder: folder.name)
def test_shipped_weights_are_small_and_have_a_full_card(folder):
    recipe = tomllib.loads((ROOT / "recipes" / f"{folder.name}.toml").read_text("utf-8"))
    card = Card.load(folder, recipe["task"])
    assert (folder / GRAPH_FILE).stat().st_size <= 5_000_000
    assert card.figures
    assert card.limits
    assert card.data
    assert all({"name", "licence", "credit", "home"} <= set(corpus) for corpus in card.data)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "needs a newer Auricle"),
        ({"task": "emotion"}, "where a speakers model is needed"),
        ({"encoder": {"model": "tiny", "hash": "0"}}, "weights that the speaker network"),
    ],
)
def test_a_speaker_network_that_does_not_fit_is_refused(change, message, tmp_path):
    card = shutil.copytree(SHIPPED / "speakers", tmp_path / "network") / CARD_FILE
    card.write_text(json.dumps(json.loads(card.read_bytes()) | change))
    with pytest.raises(ModelError, match=message):
        Pipeline("base", speaker_network=card.parent).prepare()
