"""`auricle app`. It needs the `app` extra."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from auricle.cli.console import print_message
from auricle.cli.options import ThreadsFlag
from auricle.errors import MissingExtraError


def app(
    library: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="Where recordings and transcripts are kept.  [default: ~/Auricle]"
        ),
    ] = None,
    port: Annotated[
        int | None,
        Option(
            metavar="N", min=0, max=65_535, help="0 takes a free one.  [default: the last, or 8765]"
        ),
    ] = None,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    key: Annotated[
        str | None,
        Option(
            "--key",
            metavar="KEY",
            envvar="AURICLE_APP_KEY",
            help="What a browser must give. Needed beyond loopback.",
        ),
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    shortcut: Annotated[
        bool, Option("--shortcut", help="Add a desktop shortcut that starts it, and end.")
    ] = False,
    *,
    options: ThreadsFlag,
) -> None:
    """Open a workspace in the browser, to transcribe, correct and export recordings."""
    try:
        from auricle.app import serving
        from auricle.app.shortcut import add_shortcut
    except ModuleNotFoundError as error:
        raise MissingExtraError("app", error.name) from error

    folder = (library or Path("~/Auricle")).expanduser().absolute()
    if shortcut:
        print_message(f"added {add_shortcut(folder)}")
        return
    if (
        sys.stderr is None
    ):  # Under Windows' pythonw there is no console, and progress bars need one.
        sys.stdout = sys.stderr = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
    serving.run(
        folder,
        (host, port),
        key,
        options["threads"],
        browser=not no_browser,
        announce=print_message,
    )
