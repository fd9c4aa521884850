"""Putting a study's report into its folder without destroying anything there."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

from auricle.base import ownership
from auricle.base.files import staged_files, staging
from auricle.errors import warn
from auricle.lab.studies.results import REPORT_FILE, Results


def check_folder(results: Results) -> None:
    """Refuse to begin a study where its report has no place. One that has begun always goes on."""
    if not results.rows:
        ownership.check([results.path.parent / REPORT_FILE])


def publish_report(results: Results, write: Callable[[Path], object]) -> Path:
    """Call `write` with a folder for the report and its plots, and return the report's path.

    If one of them would destroy a file, they all go into the subfolder `report-2`, or the next.
    """
    folder, obstacles = results.path.parent, list[str]()
    with staging(folder) as stage:
        write(stage)
        with results.exclusively():
            for number in count(1):
                place = folder / f"report-{number}" if number > 1 else folder
                try:
                    ownership.publish(staged_files(stage, place))
                    break
                except ownership.OccupiedError as error:
                    obstacles.append(f"{error.path} {error.reason}")
    if obstacles:
        warn(f"the report is in {place}, as {obstacles[0]}")
    return place / REPORT_FILE
