from tests.promises.surface import RECORD, surface


def test_the_api_the_flags_and_the_routes_are_those_on_record():
    """A line may gain an optional argument, but never lose or change one."""
    recorded, found = set(RECORD.read_text("utf-8").splitlines()), set(surface())
    assert sorted(recorded - found) == [], "programs rely on these"
    assert not found - recorded, "record what is new: python -m tests.promises.surface"
