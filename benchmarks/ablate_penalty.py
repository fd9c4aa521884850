"""The speaker network with and without the slowness penalty: short paired runs from scratch.

The runs of a seed share their first weights and every batch. The figures are the cards', on the
tuning speakers. Finished runs in the output folder are not repeated.
"""

import json
import math
from dataclasses import replace
from pathlib import Path

from harness import ROOT, argument_parser, table

from auricle.lab import training
from auricle.lab.recipe import Recipe
from auricle.lab.tasks.base import Workspace

FIGURES = {
    "Voice EER, slow vector": ("voice_error", 100),
    "Voice EER, full vector": ("voice_error_of_full_vector", 100),
    "Overlap EER": ("overlap_error", 100),
    "Length": ("slow_head_norm", 1),
    "Step ÷ spread": ("slow_head_relative_step", 1),
}
"""For each column, the figure's name in the card and the factor that it is shown with."""


def trained_figures(recipe: Recipe, corpora: Path, run: Path) -> list[float]:
    """The `FIGURES` of the model in the folder `run`, which is trained first if it is absent.

    One that the validation could not give, such as overlap where there was none, is NaN.
    """
    if not (card := run / "model" / "card.json").exists():
        training.train(recipe, Workspace(corpora, workers=0, threads=1), run)
    figures = json.loads(card.read_bytes())["figures"]
    return [float(factor * figures.get(name, math.nan)) for name, factor in FIGURES.values()]


def main() -> None:
    """Train once for each seed and penalty, and print a row for each run."""
    parser = argument_parser(__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that `auricle train --data` takes")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--recipe", type=Path, default=ROOT / "recipes" / "speakers.toml")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--seeds", type=int, nargs="+", default=[2, 3])
    parser.add_argument("--penalties", type=float, nargs="+", default=[0, 0.1])
    args = parser.parse_args()

    base, rows = Recipe.read(args.recipe), []
    schedule = replace(base.schedule, steps=args.steps, batch=4, validate_every=args.steps)
    for seed in args.seeds:
        for penalty in args.penalties:
            settings = {**base.settings, "penalty": penalty}
            recipe = replace(base, seed=seed, schedule=schedule, settings=settings)
            run = args.output / f"{seed}-{penalty:g}"
            rows.append([seed, f"{penalty:g}", *trained_figures(recipe, args.corpora, run)])
    print(table(["Seed", "Penalty", *FIGURES], rows, digits=4))


if __name__ == "__main__":
    main()
