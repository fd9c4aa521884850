"""The `auricle` command: a thin shell over the API."""


def main() -> None:
    """Nothing is imported before this, as imports take long enough for a Ctrl-C."""
    try:
        from auricle.cli.signals import stopping_cleanly

        with stopping_cleanly():
            from auricle.cli.commands import run

            run()
    except KeyboardInterrupt:
        raise SystemExit(130) from None


def __getattr__(name: str) -> object:
    """The Typer application, `app`, is imported on first use for the same reason."""
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from auricle.cli.commands import app

    return app
