"""What compressing a model gave, and what it cost."""

from dataclasses import dataclass

from auricle.compress.metrics import Quality

Change = tuple[float, float]
"""A figure before and after compression."""


@dataclass(frozen=True)
class Report:
    """The sizes, quality and latency of a model before and after. `str` gives the printed table."""

    model: str
    method: str
    basis: str
    tables: str
    """Which tables were compressed, in words."""
    table_bytes: Change
    """The size of the tables in float32, and compressed with all side data."""
    model_bytes: Change
    """The size of the model in memory, where the other weights are float32."""
    file_bytes: Change | None
    """The size of the files of weights. None if the source is not a folder on disk."""
    checked_on: str
    """The text or speech that quality was measured on, in words."""
    before: Quality
    after: Quality
    collapsed: bool
    """Whether the divergence is so high that the model should not be relied on."""
    query: str
    """The query that was timed, in words."""
    query_seconds: Change
    other_methods: dict[str, float]
    """The divergence of each other method that was measured."""

    @property
    def ratio(self) -> float:
        """How many times smaller than in float32 the tables are."""
        return self.table_bytes[0] / self.table_bytes[1]

    def __str__(self) -> str:
        rows = [("", "Before", "After", "")]
        sizes = {
            "Table": self.table_bytes,
            "Whole model": self.model_bytes,
            "On disk": self.file_bytes,
        }
        for name, size in sizes.items():
            if size is not None:
                before, after = (f"{count / 1e6:,.1f} MB" for count in size)
                rows.append((name, before, after, f"{size[0] / size[1]:.2f}x smaller"))
        if self.before.perplexity and self.after.perplexity:
            old, new = self.before.perplexity, self.after.perplexity
            change = f"{new / old - 1:+z.1%}" if new < 10 * old else f"{new / old:.3g} times"
            rows.append(("Perplexity", f"{old:.4g}", f"{new:.4g}", change))
        if self.after.agreement is not None:
            rows.append(("Same first choice", "100.0%", f"{self.after.agreement:.1%}", ""))
        rows.append(("Divergence", "0", f"{self.after.divergence:.2g}", ""))
        old, new = self.query_seconds
        rows.append(
            ("Latency", f"{1000 * old:,.0f} ms", f"{1000 * new:,.0f} ms", f"{new / old - 1:+z.0%}")
        )
        other_methods = ", ".join(
            f"{name} {value:.2g}" for name, value in self.other_methods.items()
        )
        return "\n".join(
            [
                f"Method: {self.method}, basis: {self.basis}, on {self.tables}",
                *(f"{a:<18}{b:>12}{c:>12}  {d}".rstrip() for a, b, c, d in rows),
                f"Quality is on {self.checked_on}. Latency is for {self.query}.",
                *([f"The divergence of other methods: {other_methods}."] if other_methods else []),
            ]
        )
