"""OpenAI's realtime transcription, with the official client against a real server."""

import base64
import json

import av
import numpy as np
import pytest
from openai.types.realtime import RealtimeServerEvent
from pydantic import TypeAdapter
from scipy.signal import resample_poly
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from auricle.evaluation.words import word_errors
from tests.helpers import lines, silence
from tests.server.running import serving, until

pytestmark = pytest.mark.slow
EVENT = TypeAdapter(RealtimeServerEvent)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("scratch"), "--api-key", "secret") as x:
        yield x


def pcm(*clips):
    return (resample_poly(np.concatenate(clips), 3, 2).clip(-1, 1) * 32767).astype("<i2").tobytes()


def append(connection, data, size=4801):
    for start in range(0, len(data), size):
        piece = base64.b64encode(data[start : start + size]).decode()
        connection.input_audio_buffer.append(audio=piece)


def up_to(connection, ending):
    """The events up to one whose type ends so, each checked against the client's own types."""
    found = []
    while not found or not found[-1].type.endswith(ending):
        found.append(EVENT.validate_json(connection.recv_bytes()))
        assert found[-1].type != "error" or ending == "error", found[-1]
    return found


def update(connection, **settings):
    connection.session.update(session={"type": "transcription", "audio": {"input": settings}})
    return up_to(connection, "session.updated")[-1].session.audio.input


def says(events, text):
    deltas = "".join(x.delta for x in events if x.type.endswith(".delta"))
    return deltas == events[-1].transcript and word_errors([text], [deltas]).rate < 0.1


@pytest.mark.parametrize("model", ["gpt-transcribe", "base"])
def test_the_server_finds_each_turn(server, model):
    (first, one), (second, two) = lines()[2], lines()[4]
    with server.client.realtime.connect(extra_query={"intent": "transcription"}) as connection:
        assert up_to(connection, "session.created")[0].session.type == "transcription"
        rules = {"type": "server_vad", "silence_duration_ms": 1000}
        update(connection, transcription={"model": model, "language": "en"}, turn_detection=rules)
        append(connection, pcm(silence(2), first, silence(2), second, silence(2)))
        earlier, later = (up_to(connection, "completed") for _ in range(2))
    kinds = [x.type.rpartition(".")[2] for x in earlier if not x.type.endswith("delta")]
    assert kinds == ["speech_started", "speech_stopped", "committed", "added", "done", "completed"]
    assert (says(earlier, one), says(later, two)) == (True, True)
    stopped = next(x for x in earlier if x.type.endswith("stopped"))
    assert earlier[0].audio_start_ms == pytest.approx(1800, abs=300)
    assert stopped.audio_end_ms == pytest.approx(3000 + len(first) / 16, abs=400)
    committed = next(x for x in later if x.type.endswith("committed"))
    assert (committed.previous_item_id, committed.item_id) == (stopped.item_id, later[-1].item_id)
    assert [x.code for x in later[-1].languages] == ["en"]


def test_a_live_model_gives_words_before_the_commit_and_cleared_audio_none(server):
    samples, text = lines()[1]
    with server.client.realtime.connect(model="gpt-realtime") as connection:
        asked = {"model": "gpt-live-transcribe", "languages": ["en"]}
        assert update(connection, transcription=asked).turn_detection is None
        append(connection, pcm(lines()[2][0][:16_000]))
        connection.input_audio_buffer.clear()
        up_to(connection, "cleared")
        append(connection, pcm(samples))
        early = up_to(connection, "delta")
        connection.input_audio_buffer.commit()
        assert says(early + up_to(connection, "completed"), text)


@pytest.mark.parametrize(("kind", "codec"), [("pcmu", "pcm_mulaw"), ("pcma", "pcm_alaw")])
def test_telephone_audio(server, kind, codec):
    samples, text = lines()[2]
    frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    frame.sample_rate, encoder = 16_000, av.CodecContext.create(codec, "w")
    encoder.sample_rate, encoder.layout, encoder.format = 8000, "mono", "s16"
    with server.client.realtime.connect(model="whisper-1") as connection:
        update(connection, format={"type": f"audio/{kind}"}, turn_detection=None)
        append(connection, b"".join(map(bytes, encoder.encode(frame))))
        connection.input_audio_buffer.commit()
        assert says(up_to(connection, "completed"), text)


def test_a_wrong_event_gets_an_error_and_the_session_goes_on(server):
    def setting(**given):
        return {"type": "session.update", "session": {"audio": {"input": given}}}

    wrong = {
        "empty": {"type": "input_audio_buffer.commit"},
        "base64": {"type": "input_audio_buffer.append", "audio": "?"},
        "no event of": {"type": "response.create"},
        "session.type": {"type": "session.update", "session": {"type": "realtime"}},
        "not served": setting(transcription={"model": "small"}),
        "xx": setting(transcription={"languages": ["en", "xx"]}),
        "input.turn_detection.threshold": setting(turn_detection={"threshold": 2}),
        "input.format": setting(format="pcm16"),
    }
    with server.client.realtime.connect() as connection:
        for cause, event in wrong.items():
            connection.send_raw(json.dumps(event | {"event_id": cause}))
            error = up_to(connection, "error")[-1].error
            assert cause in error.message
            assert error.event_id == cause
        connection.send_raw(b"\0")
        assert up_to(connection, "error")[-1].error.code == "invalid_json"
        settings = update(connection, noise_reduction={"type": "near_field"})
        assert (settings.transcription.model, settings.turn_detection.threshold) == ("base", 0.5)


def test_a_browser_gives_its_key_as_a_subprotocol(server):
    url = f"ws://127.0.0.1:{server.port}/v1/realtime"
    with pytest.raises(InvalidStatus, match="401"):
        connect(url, subprotocols=["realtime", "openai-insecure-api-key.wrong"])
    with connect(url, subprotocols=["realtime", "openai-insecure-api-key.secret"]) as socket:
        assert json.loads(socket.recv())["type"] == "session.created"
    until(lambda: "route=/v1/realtime status=101" in server.log())


def test_a_stopping_server_gives_the_words_that_it_has(tmp_path):
    samples, text = lines()[2]
    with serving(tmp_path) as server, server.client.realtime.connect() as connection:
        update(connection, turn_detection=None)
        append(connection, pcm(samples))
        server.process.terminate()
        assert says(up_to(connection, "completed"), text)
        assert up_to(connection, "error")[-1].error.code == "stopping"
