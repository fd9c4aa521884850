"""The speaker network with and without the slowness penalty: short paired runs from scratch.

The arms of a seed share their first weights and every batch. The figures are the cards', on the
tuning speakers. Finished runs in the output folder are not repeated.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from auricle.lab import training
from auricle.lab.recipe import Recipe
from auricle.lab.studies.tables import table
from auricle.lab.tasks.base import Workspace
from auricle.models.cards import CARD_FILE, Card

FIGURES = {
    "Voice EER, slow vector": ("voice_error", 100),
    "Voice EER, full vector": ("voice_error_of_full_vector", 100),
    "Overlap EER": ("overlap_error", 100),
    "Length": ("slow_head_norm", 1),
    "Step ÷ spread": ("slow_head_relative_step", 1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--seeds", type=int, nargs="+", default=[2, 3])
    parser.add_argument("--penalties", type=float, nargs="+", default=[0, 0.1])
    args = parser.parse_args()

    shipped, rows = Recipe.read(Path(__file__).parent.parent / "recipes" / "speakers.toml"), []
    schedule = replace(shipped.schedule, steps=args.steps, batch=4, validate_every=args.steps)
    for seed in args.seeds:
        for penalty in args.penalties:
            settings = {**shipped.settings, "penalty": penalty}
            recipe = replace(shipped, seed=seed, schedule=schedule, settings=settings)
            run = args.output / f"{seed}-{penalty:g}"
            if not (run / "model" / CARD_FILE).exists():
                training.train(recipe, Workspace(args.corpora, workers=0, threads=1), run)
            found = Card.load(run / "model", "speakers").figures
            rows.append([seed, f"{penalty:g}", *(float(k * found[x]) for x, k in FIGURES.values())])
    print(table(["Seed", "Penalty", *FIGURES], rows, 2))


if __name__ == "__main__":
    main()
