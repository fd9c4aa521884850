"""Run the command as `python -m auricle`."""

from auricle.cli import main

main()
