"""`auricle serve`. It needs the `server` extra."""

from typing import Annotated

from typer import Option

from auricle.cli.console import print_message
from auricle.cli.options import RecogniserFlags
from auricle.errors import MissingExtraError


def serve(
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65_535, help="0 takes a free one.")] = 8000,
    api_key: Annotated[
        str | None,
        Option(
            metavar="KEY", envvar="AURICLE_API_KEY", help="What clients must send as their key."
        ),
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
    *,
    models: RecogniserFlags,
) -> None:
    """Serve OpenAI's audio API, denoising, live audio, and a page to drop files on."""
    try:
        from auricle.runtime.sessions import thread_count
        from auricle.server import serving
        from auricle.server.access import Access
        from auricle.server.service import Limits, Service
    except ModuleNotFoundError as error:
        raise MissingExtraError("server", error.name) from error

    workers = workers or thread_count(models["threads"])
    limits = Limits(max_upload * 10**6, max_duration * 60, max_queue, max_live, workers)
    access = Access(api_key, allow_host or (), allow_keyless)
    with serving.bind(host, port, access) as listening:
        serving.serve(Service(models, limits, access), listening, print_message)
