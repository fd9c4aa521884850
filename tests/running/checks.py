"""What the tests of killed runs and full disks share."""

import random
import signal

from tests.running.hub import MODEL

WORDS_ONLY = ["--language", "en", "--speakers", "off", "--threads", "1"]
FROM_THE_HUB = ["--model", MODEL, *WORDS_ONLY]


def contents(folder, *, hidden=False):
    """Each file's bytes by its path. Files under a name with a leading dot are `hidden`."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        path.as_posix(): (folder / path).read_bytes()
        for path in paths
        if hidden or not any(part.startswith(".") for part in path.parts)
    }


def moments(unbroken, count, among=""):
    """Seeded moments to kill at, spread over an unbroken run's changes to paths with `among`."""
    assert unbroken.status == 0, unbroken.messages
    rng, numbers = random.Random(0), [n for n, path in enumerate(unbroken.changes) if among in path]
    assert numbers
    places = (int((part + rng.random()) * len(numbers) / count) for part in range(count))
    return [(numbers[place], rng.choice([0, 0, 1, rng.randrange(100)])) for place in places]


def kill(launcher, moment, *arguments, **settings):
    outcome = launcher(*arguments, kill_at=moment, **settings)
    assert outcome.status == -signal.SIGKILL, outcome.messages


def refusal(outcome):
    """The one line of a run that ran out of room."""
    assert (outcome.status, len(outcome.messages)) == (1, 1), outcome.messages
    assert "file too large" in outcome.messages[0].lower()
    return outcome.messages[0]
