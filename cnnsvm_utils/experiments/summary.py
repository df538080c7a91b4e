"""Turn runs into what is stored and what is printed."""

from typing import Any

import pandas as pd
from torch import Tensor

from ..evaluation import accuracy
from .records import RECORDED, results

# Columns that tell one kind of run from another, in the tables that have them.
KEYS = ("dataset", "model", "condition", "variant", "lr", "head_lr", "augment", "kept", "C")


def scored(scores: Tensor, labels: Tensor, suffix: str = "") -> dict[str, Any]:
    """The accuracy by argmax, and the indices of the mistakes, which paired tests need."""
    mistakes = (scores.argmax(1) != labels).nonzero()[:, 0].tolist()
    return {f"accuracy{suffix}": (len(labels) - len(mistakes)) / len(labels), f"mistakes{suffix}": mistakes}


def accuracies(scores: Tensor, labels: Tensor) -> dict[str, Any]:
    """The accuracy with one guess, and with three."""
    return {"accuracy": accuracy(scores, labels), "accuracy_top3": accuracy(scores, labels, top=3)}


def curves(history: pd.DataFrame, points: int = 100) -> dict[str, list[float]]:
    """Each column of a history, as the means of at most `points` equal stretches."""
    means = history.groupby(pd.RangeIndex(len(history)) * points // len(history)).mean()
    return {f"{column}_curve": [float(f"{value:.5g}") for value in means[column]] for column in means}


def beside_recorded(experiment: str, table: pd.DataFrame) -> str:
    """The mean accuracy of each kind of run in `table`, with the book's recorded runs beside it."""
    sides = {"yours": table}
    if (RECORDED / f"{experiment}.csv").exists():
        sides["recorded"] = results(experiment)
    keys = [key for key in KEYS if all(key in side for side in sides.values())]
    columns = {}
    for name, side in sides.items():
        groups = side.groupby(keys, dropna=False, sort=False)
        columns[name] = pd.DataFrame({"runs": groups.size().astype(str)})
        if "steps" in side:
            columns[name]["steps"] = groups["steps"].max().map("{:.0f}".format, na_action="ignore")
        for score in filter(_is_score, side):
            columns[name][score] = groups[score].mean().map("{:.2%}".format, na_action="ignore")
    return pd.concat(columns, axis=1).reindex(columns["yours"].index).fillna("").to_string()


def _is_score(column: str) -> bool:
    return column.startswith("accuracy") and not column.endswith("curve")
