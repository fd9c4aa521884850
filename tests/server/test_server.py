"""The official client, against real servers on loopback."""

import base64
import http.client
import io
import json
import os
import re
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openai
import pytest
from openai.types import audio as shapes
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from auricle.audio.recording import read_audio
from auricle.evaluation.words import word_errors
from tests.app.driving import lit_words
from tests.helpers import EXAMPLE, GERMAN, lines, silence, speech, write_media
from tests.server.running import serving, until, valid

KEY = {"Authorization": "Bearer secret"}
ROUTE = "/v1/audio/transcriptions"
TEXT = lines()[2][1]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    limits = ["--max-upload", "40", "--max-duration", "15", "--max-queue", "1"]
    with serving(tmp_path_factory.mktemp("scratch"), "--api-key", "secret", *limits) as found:
        yield found


@pytest.fixture(scope="module")
def wav(tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / "clip.wav"
    return lambda samples: write_media(path, samples).read_bytes()


@pytest.fixture
def ask(server, wav):
    def create(content=None, **options):
        file = ("clip.wav", wav(lines()[2][0]) if content is None else content)
        options = {"model": "whisper-1", "language": "en"} | options
        return server.client.audio.transcriptions.create(file=file, **options)

    return create


def sent(server, method, path, body=None, headers=KEY):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.request(method, path, body, headers)
    return connection


def form(content, **fields):
    parts = [f'name="{name}"\r\n\r\n{value}'.encode() for name, value in fields.items()]
    parts.append(b'name="file"; filename="a.wav"\r\n\r\n' + content)
    body = b"".join(b"--edge\r\nContent-Disposition: form-data; " + x + b"\r\n" for x in parts)
    return body + b"--edge--\r\n", KEY | {"Content-Type": "multipart/form-data; boundary=edge"}


def metric(server, name):
    text = sent(server, "GET", "/metrics").getresponse().read().decode()
    return float(re.search(rf"^{re.escape(name)} (.*)", text, re.M)[1])


def test_the_plain_formats(ask, wav):
    assert valid(ask(), shapes.Transcription).text == TEXT
    assert ask(wav(silence(3))).text == ""
    assert ask(response_format="text", model="gpt-4o-mini-transcribe-2025-12-15") == TEXT + "\n"
    assert re.match(r"1\n00:00:00,\d+ --> \S+\nThat", ask(response_format="srt"))
    assert [language.code for language in ask(model="gpt-transcribe").languages] == ["en"]
    assert re.match(r"WEBVTT\n\n00:00:00.\d+ --> \S+\nThat", ask(response_format="vtt"))


def test_verbose_json_with_word_times(ask):
    answer = ask(response_format="verbose_json", timestamp_granularities=["word", "segment"])
    answer = valid(answer, shapes.TranscriptionVerbose)
    assert (answer.language, answer.duration) == ("english", pytest.approx(4.12, abs=0.01))
    assert [word.word for word in answer.words] == TEXT.split()
    assert "".join(segment.text for segment in answer.segments).strip() == TEXT
    assert answer.segments[-1].end == answer.words[-1].end > 3.5


def test_translation(server):
    answer = server.client.audio.translations.create(
        file=GERMAN, model="whisper-1", response_format="verbose_json"
    )
    assert "the children" in valid(answer, shapes.TranslationVerbose).text


def test_speakers_by_letter_and_by_name_whole_and_streamed(ask, wav):
    options = {"model": "gpt-4o-transcribe-diarize", "response_format": "diarized_json"}
    options |= {"content": EXAMPLE.read_bytes(), "chunking_strategy": "auto"}
    whole = valid(ask(**options), shapes.TranscriptionDiarized)
    assert list(dict.fromkeys(segment.speaker for segment in whole.segments)) == ["A", "B"]
    reference = "data:audio/wav;base64," + base64.b64encode(wav(lines()[1][0])).decode()
    known = {"known_speaker_names": ["baker"], "known_speaker_references": [reference]}
    *events, done = ask(**options, **known, stream=True)
    deltas = [x.delta for x in events if x.type == "transcript.text.delta"]
    assert len(deltas) > 5
    assert "".join(deltas) == valid(done, shapes.TranscriptionTextDoneEvent).text == whole.text
    segments = [valid(x, shapes.TranscriptionTextSegmentEvent) for x in events[len(deltas) :]]
    tagged = [(x.segment_id, x.delta.strip()) for x in events[: len(deltas)]]
    assert tagged == [(x.id, x.text) for x in segments]
    assert [language.code for language in done.languages] == ["en"]
    assert [x.speaker for x in segments] == [
        x.speaker.replace("B", "baker") for x in whole.segments
    ]


def test_models_and_keys(server):
    assert {"base", "whisper-1"} < {model.id for model in server.client.models.list()}
    assert server.client.models.retrieve("gpt-4o-transcribe").object == "model"
    with pytest.raises(openai.AuthenticationError) as refused:
        server.client.with_options(api_key="wrong").models.list()
    assert refused.value.code == "invalid_api_key"
    statuses = [
        sent(server, "GET", x, headers={}).getresponse().status for x in ("/health", "/metrics")
    ]
    assert statuses == [200, 401]
    assert json.load(sent(server, "GET", "/nowhere").getresponse())["error"]["message"]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ({"model": "small"}, 404, "not served"),
        ({"content": b"no audio"}, 400, "clip.wav"),
        ({"content": b"", "stream": True}, 400, "clip.wav"),
        ({"language": "xx"}, 400, "language"),
        ({"response_format": "pdf"}, 400, "response_format"),
        ({"response_format": "srt", "stream": True, "model": "base"}, 400, "streamed"),
        ({"temperature": 7}, 400, "temperature"),
        ({"known_speaker_names": ["a"]}, 400, "one reference"),
        ({"known_speaker_names": ["a"], "known_speaker_references": ["a.wav"]}, 400, "data: URL"),
        (
            {
                "known_speaker_names": ["a"],
                "known_speaker_references": ["data:;base64,AAAA"],
                "stream": True,
            },
            400,
            "the reference for a",
        ),
    ],
)
def test_errors_have_openais_shape(ask, options, status, message):
    with pytest.raises(openai.APIStatusError) as refused:
        ask(**options)
    assert (refused.value.status_code, refused.value.type) == (status, "invalid_request_error")
    assert message in refused.value.body["message"]


def test_limits_of_size_and_length(server, ask, tmp_path):
    promised = sent(server, "POST", ROUTE, headers=KEY | {"Content-Length": str(10**9)})
    assert promised.getresponse().status == 413
    body, headers = form(bytes(41 * 10**6))
    assert sent(server, "POST", ROUTE, iter([body]), headers).getresponse().status == 413
    stated = write_media(tmp_path / "long.flac", silence(16 * 60), codec="flac").read_bytes()
    unstated = stated[:21] + bytes([stated[21] & 0xF0, 0, 0, 0, 0]) + stated[26:]
    for content in (stated, unstated):
        with pytest.raises(openai.APIStatusError, match="15 minutes") as refused:
            ask(content)
        assert refused.value.status_code == 413


def test_a_full_queue_refuses_and_clients_that_leave_free_it(server, ask, wav):
    before, long = (
        metric(server, "auricle_audio_seconds_total"),
        wav(np.tile(read_audio(EXAMPLE), 8)),
    )
    clients = [sent(server, "POST", ROUTE, *form(long, stream=x)) for x in ("true", "false")]
    until(lambda: metric(server, "auricle_requests_held") == 2)
    with pytest.raises(openai.RateLimitError):
        ask()
    for client in clients:
        client.close()
    until(lambda: metric(server, "auricle_requests_held") == 0)
    assert metric(server, "auricle_audio_seconds_total") == before
    assert metric(server, f'auricle_requests_total{{route="{ROUTE}",status="499"}}') == 2


def test_denoising_leaves_no_file_behind(server, wav):
    clean = lines()[0][0]
    noisy = clean + np.random.default_rng(0).normal(0, 0.02, len(clean)).astype(np.float32)
    answer = sent(server, "POST", "/v1/audio/denoise", *form(wav(noisy), response_format="flac"))
    content = answer.getresponse().read()
    assert content.startswith(b"fLaC")
    assert np.std(read_audio(io.BytesIO(content)) - clean) < 0.8 * 0.02
    assert sent(server, "POST", "/v1/audio/denoise", *form(b"x")).getresponse().status == 400
    until(lambda: not list(server.scratch.glob("auricle*")))


def test_live_audio_over_a_socket(server):
    url, (samples, text) = f"ws://127.0.0.1:{server.port}/v1/live?language=en", speech(2, pause=0)
    with pytest.raises(InvalidStatus, match="401"):
        connect(url)
    with pytest.raises(InvalidStatus, match="400"):
        connect(f"{url}&rate=3", additional_headers=KEY)
    with connect(f"{url}&api_key=secret") as first:
        first.send(bytes(999))
        with pytest.raises(InvalidStatus, match="429"):
            connect(url, additional_headers=KEY)
    until(lambda: metric(server, "auricle_live_streams") == 0)
    with connect(f"{url}&encoding=f32le", additional_headers=KEY) as second:
        for piece in np.array_split(samples.view(np.uint8), 7):
            second.send(piece.tobytes())
        second.send("end")
        *segments, last = map(json.loads, second)
    assert last == {"type": "done"}
    assert word_errors([text], [" ".join(x["text"] for x in segments)]).rate == 0


def test_the_page_turns_a_file_into_the_transcripts_page(server, browser, wav):
    page = browser.new_page()
    page.goto(server.url)
    file = {"name": "a <b>.wav", "mimeType": "audio/wav", "buffer": wav(lines()[2][0])}
    page.set_input_files("#file", file)
    page.wait_for_selector("text=API key is missing")
    page.fill("#key", "secret")
    page.set_input_files("#file", file)
    inner = page.frame_locator("iframe")
    inner.locator("text=hardest").wait_for()
    assert inner.locator("h1").inner_text() == "a <b>"
    inner.get_by_role("button", name="Play", exact=True).click()
    assert lit_words(inner) <= set(inner.locator(".sheet").inner_text().split())


def test_a_track_can_be_chosen(ask, tmp_path):
    video = write_media(tmp_path / "two.mkv", [silence(1), lines()[2][0]], "flac").read_bytes()
    assert ask(video, extra_body={"track": 2}).text == TEXT
    for wrong in (3, "last"):
        with pytest.raises(openai.BadRequestError, match="track"):
            ask(video, extra_body={"track": wrong})


def test_warnings_reach_the_client_in_every_format(server, ask, wav):
    cut = wav(silence(2))[:30_000]
    warnings = valid(ask(cut), shapes.Transcription).warnings
    (cut_short,) = [warning for warning in warnings if "cut short" in warning]
    for format in ("verbose_json", "diarized_json"):
        assert ask(cut, response_format=format).warnings == warnings
    assert list(ask(cut, stream=True))[-1].warnings == warnings

    def header(route, format):
        answer = sent(server, "POST", route, *form(cut, response_format=format)).getresponse()
        return json.loads(answer.headers["X-Auricle-Warnings"])

    assert [header(ROUTE, format) for format in ("text", "srt", "vtt", "html")] == [warnings] * 4
    assert cut_short in header("/v1/audio/denoise", "wav")


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_spooled_upload_is_private_and_goes_with_its_client(server):
    def spooled():
        links = Path(f"/proc/{server.process.pid}/fd").iterdir()
        return [
            link
            for link in links
            if int(link.name) > 2 and str(server.scratch) in os.path.realpath(link)
        ]

    body, headers = form(bytes(4_000_000))
    connection = sent(server, "POST", ROUTE, body[:-99], headers | {"Content-Length": len(body)})
    until(spooled)
    assert {(x.stat().st_mode & 0o777, x.stat().st_nlink) for x in spooled()} == {(0o600, 0)}
    connection.close()
    until(lambda: not spooled())


def test_a_keyless_server_refuses_other_sites_and_finishes_its_work_on_sigterm(tmp_path):
    with serving(tmp_path, "--allow-host", "ours.test") as server, ThreadPoolExecutor() as pool:
        for name, status in (("example.test", 403), ("ours.test", 200)):
            headers = {"Host": name, "Origin": f"http://{name}"}
            assert sent(server, "GET", "/v1/models", None, headers).getresponse().status == status
        with (
            socket.create_connection(("127.0.0.1", server.port)) as local,
            pytest.raises(InvalidStatus, match="403"),
        ):
            connect("ws://example.test/v1/live", sock=local, origin="http://example.test")

        answer = pool.submit(server.client.audio.transcriptions.create, file=EXAMPLE, model="base")
        until(lambda: metric(server, "auricle_requests_held") == 1)
        url = f"ws://127.0.0.1:{server.port}/v1/live?language=en&encoding=f32le&speakers=off"
        with connect(url) as stream:
            samples, text = speech(2, pause=0)
            stream.send(samples.tobytes())
            server.process.terminate()
            *segments, last = map(json.loads, stream)
        assert word_errors([text], [" ".join(x["text"] for x in segments)]).rate == 0
        assert (last["type"], "stopping" in last["warnings"][0]) == ("done", True)
        assert answer.result().text.endswith("recipe that works.")
        assert server.process.wait(60) == 0
