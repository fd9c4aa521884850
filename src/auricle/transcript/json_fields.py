"""Taking checked values out of a transcript's JSON, with errors that say where one is wrong."""

from typing import Any

from auricle.errors import FormatError
from auricle.transcript.parts import Classification

LARGEST = 1e7
"""The limit for any number. As seconds, it is over 100 days."""


class Fields:
    """A JSON object whose values are checked as they are taken."""

    def __init__(self, content: object, where: str) -> None:
        if not isinstance(content, dict):
            raise FormatError(f"{where} is not an object")
        self._content: dict[str, Any] = content
        self._where = where

    def __contains__(self, key: str) -> bool:
        return self._content.get(key) is not None

    def get(self, key: str, kind: type | tuple[type, ...], default: Any) -> Any:
        """The value of `key`, which must be a `kind`, or `default` if it is absent or null."""
        value = self._content.get(key)
        if value is not None and (
            isinstance(value, bool) != (kind is bool) or not isinstance(value, kind)
        ):
            raise FormatError(f"{self._where} has a {key!r} of the wrong type")
        return default if value is None else value

    def need(self, key: str, kind: type | tuple[type, ...]) -> Any:
        """The value of `key`, which must be there and be of this `kind`."""
        if (value := self.get(key, kind, None)) is None:
            raise FormatError(f"{self._where} has no {key!r}")
        return value

    def number(self, key: str, default: float | None = None) -> float:
        """A number from 0 to `LARGEST`. Without a `default` it must be there."""
        kinds = (int, float)
        value = self.need(key, kinds) if default is None else self.get(key, kinds, default)
        if not 0 <= value <= LARGEST:
            raise FormatError(f"{self._where} has a {key!r} that is out of range")
        return float(value)

    def numbers(self, key: str, kind: type[list[Any] | dict[str, Any]]) -> Any:
        """A list or an object that holds only finite numbers."""
        found = self.get(key, kind, kind())
        values = found.values() if kind is dict else found
        if not all(type(value) in (int, float) and abs(value) <= LARGEST for value in values):
            raise FormatError(f"{self._where} has {key!r} that are not all numbers")
        return found

    def names(self, key: str) -> dict[str, tuple[str, ...]]:
        """An object that holds a list of texts under each of its keys."""
        lists = Fields(found := self.get(key, dict, {}), f"the {key} of {self._where}")
        return {name: tuple(map(str, lists.get(name, list, []))) for name in found}

    def part(self, key: str) -> "Fields | None":
        """The object under `key`, or None if there is none."""
        content = self._content.get(key)
        return None if content is None else Fields(content, f"the {key} of {self._where}")

    def span(self) -> tuple[float, float]:
        """The object's `start` and `end` in seconds, which must be in order."""
        start, end = self.number("start"), self.number("end")
        if end < start:
            raise FormatError(f"{self._where} ends before it starts")
        return start, end

    def each(self, key: str, noun: str, *, required: bool = False) -> list["Fields"]:
        """The objects in the list under `key`. Errors call each by `noun` and its index."""
        items = self.need(key, list) if required else self.get(key, list, [])
        return [Fields(item, f"{noun} {i} of {self._where}") for i, item in enumerate(items)]

    def emotion(self) -> Classification | None:
        """A segment's `emotion`, or None if it has none."""
        if (part := self.part("emotion")) is None:
            return None
        layers = tuple(part.numbers("layers", list))
        return Classification(part.need("label", str), part.numbers("probabilities", dict), layers)
