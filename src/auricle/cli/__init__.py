"""The `auricle` command: a thin shell over the API."""


def main() -> None:
    """Run the command. All imports are inside, as they take long enough for a Ctrl-C to land."""
    try:
        from auricle.cli.signals import stopping_cleanly

        with stopping_cleanly():
            from auricle.cli.commands import run

            run()
    except KeyboardInterrupt:
        raise SystemExit(130) from None


def __getattr__(name: str) -> object:
    """Import the Typer application, `app`, on first use, to keep it out of `main`'s way."""
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from auricle.cli.commands import app

    return app
