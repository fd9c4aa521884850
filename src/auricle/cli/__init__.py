"""The `auricle` command: a thin shell over the API."""

from auricle.cli.signals import stopping_cleanly


def main() -> None:
    with stopping_cleanly():  # Before the imports, which take long enough for a Ctrl-C.
        from auricle.cli.commands import run

        run()


def __getattr__(name: str) -> object:
    """The Typer application, `app`, is imported on first use for the same reason."""
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from auricle.cli.commands import app

    return app
