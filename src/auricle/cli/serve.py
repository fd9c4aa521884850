"""`auricle serve`. It needs the `server` extra."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from auricle.base.text_files import read_text
from auricle.cli.console import print_message
from auricle.cli.options import RecogniserFlags
from auricle.errors import MissingExtraError, OptionError


def serve(
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65_535, help="0 takes a free one.")] = 8000,
    api_key: Annotated[
        str | None,
        Option(
            metavar="KEY", envvar="AURICLE_API_KEY", help="What clients must send as their key."
        ),
    ] = None,
    api_key_file: Annotated[
        Path | None,
        Option(metavar="FILE", envvar="AURICLE_API_KEY_FILE", help="A file that holds the key."),
    ] = None,
    allow_model: Annotated[
        list[str] | None,
        Option(metavar="MODEL", help="Another model that requests may choose. May be repeated."),
    ] = None,
    alias: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=MODEL", help="The model for a name that clients send. May be repeated."
        ),
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        Option(metavar="ORIGIN", help="A site whose pages may call it. May be repeated."),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A name that a proxy serves it under, if it has no key."),
    ] = None,
    allow_keyless: Annotated[
        bool, Option("--allow-keyless", help="Listen beyond loopback without a key.")
    ] = False,
    max_upload: Annotated[int, Option(metavar="MB", min=1, help="The largest request.")] = 500,
    max_duration: Annotated[
        float, Option(metavar="MINUTES", min=0.001, help="The longest recording.")
    ] = 240,
    max_queue: Annotated[
        int, Option(metavar="N", min=0, max=1000, help="Requests that may wait for a worker.")
    ] = 16,
    max_live: Annotated[int, Option(metavar="N", min=0, max=64, help="Live streams at once.")] = 1,
    workers: Annotated[
        int | None,
        Option(metavar="N", min=1, max=64, help="Requests at once. [default: one for each thread]"),
    ] = None,
    log: Annotated[
        str, Option(metavar="text|json|none", help="The form of each request's line on stderr.")
    ] = "text",
    *,
    models: RecogniserFlags,
) -> None:
    """Serve OpenAI's audio API, denoising, live audio, and a page to drop files on.

    Each option can be set in the environment too: --max-queue as AURICLE_SERVE_MAX_QUEUE.
    """
    try:
        from auricle.runtime.sessions import thread_count
        from auricle.server import serving
        from auricle.server.access import Access
        from auricle.server.models import ServedModels
        from auricle.server.request_log import LOG_FORMATS
        from auricle.server.service import Limits, Service
    except ModuleNotFoundError as error:
        raise MissingExtraError("server", error.name) from error

    workers = workers or thread_count(models["threads"])
    limits = Limits(max_upload * 10**6, max_duration * 60, max_queue, max_live, workers)
    if log not in LOG_FORMATS:
        raise OptionError(f"--log takes {', '.join(LOG_FORMATS)}, not {log!r}")
    if api_key_file:
        if api_key:
            raise OptionError("the key is given both directly and by a file; take one away")
        api_key = read_text(api_key_file).strip()
    access = Access(api_key, allow_host or (), allow_keyless, allow_origin or ())

    def announce(message: str) -> None:
        print_message(json.dumps({"message": message}) if log == "json" else message)

    with serving.bind(host, port, access) as listening:
        service = Service(ServedModels(models, allow_model or (), alias or ()), limits, access)
        serving.serve(service, listening, log, announce)
