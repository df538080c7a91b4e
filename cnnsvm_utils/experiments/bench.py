"""`cnnsvm bench`: the speed ladder, the sprint and a whole run, on this machine."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from ..data.loading import load
from ..devices import pick_device, pick_precision
from .ladder import ladder
from .sprint import sprint
from .tables import add_to_table, write_table
from .timing import MACHINE, about_machine
from .whole_run import whole_run


def bench(
    device: str = "auto",
    precision: str = "auto",
    only: str | None = None,
    out: str | Path | None = None,
    as_json: bool = False,
    **run_settings: Any,
) -> str:
    """Time the ladder and the sprint, or `only` one benchmark, and return the report.

    `out` is a folder for the full tables. `run_settings` go to `whole_run`.
    """
    run_settings = {name: value for name, value in run_settings.items() if value is not None}
    if run_settings and only != "whole-run":
        raise ValueError(f"--{next(iter(run_settings))} is a setting of a whole run. Add --only whole-run.")
    where = pick_device(device)
    precision = pick_precision(where, precision)
    names = [only] if only else ["ladder", "sprint"]
    mnist = load("mnist") if "sprint" in names else None  # a failed download should come before any timing

    tables = {}
    if "ladder" in names:
        tables["ladder"] = ladder(where, precision, compiled=True)
    if mnist is not None:
        tables["sprint"] = sprint(mnist, where, precision)
    if "whole-run" in names:
        tables["whole-run"] = whole_run(where, precision, **run_settings)

    if out is not None:
        for name, table in tables.items():
            _write(name, table, Path(out).expanduser() / f"{name}-{where.type}-{precision}.csv")
    about = about_machine(where, precision)
    if as_json:
        return json.dumps(about | {name: _as_rows(table) for name, table in tables.items()})
    heading = ", ".join(f"{key}: {value}" for key, value in about.items())
    reports = [REPORTS[name](table) for name, table in tables.items()]
    return "\n\n".join([heading] + reports)


def _write(name: str, table: pd.DataFrame, path: Path) -> None:
    """Whole runs are made one at a time, so each is added to the table of the earlier ones."""
    if name == "whole-run":
        settings = table.filter(["dataset", "head", "seed"] + MACHINE)
        add_to_table(path, table, _as_rows(settings))
    else:
        write_table(path, table)


def _as_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows, with None for an empty cell, since JSON has no NaN."""
    return json.loads(table.to_json(orient="records"))


def _ladder_report(table: pd.DataFrame) -> str:
    shown = table[["variant", "ms", "ms_least", "ms_most", "speedup", "accuracy"]]
    return (
        f"One step of the paper's network, median of {table['rounds'][0]} interleaved rounds:\n\n"
        f"{shown.to_string(index=False)}\n\n"
        f"At this device's matrix-multiply rate a step would take {table['floor_ms'][0]:.3g} ms."
    )


def _sprint_report(table: pd.DataFrame) -> str:
    summary = table.groupby("variant", sort=False).agg({"seconds": "median", "accuracy": "mean"})
    summary["speedup"] = summary["seconds"]["recipe"] / summary["seconds"]
    return (
        "MNIST from a new model to the test score, median time and mean accuracy over "
        f"{table['seed'].nunique()} seeds:\n\n{summary.round(4).reset_index().to_string(index=False)}"
    )


def _whole_run_report(table: pd.DataFrame) -> str:
    shown = table[["variant", "precision", "steps", "ms"]].assign(speedup=table["ms"][0] / table["ms"])
    ours = table.iloc[-1]
    return (
        f"The mean step of a whole run on {ours['dataset']} with the {ours['head']} head, timed in turns "
        f"with short stretches of the tutorial loop:\n\n{shown.round(2).to_string(index=False)}\n\n"
        f"The run's test accuracy is {ours['accuracy']:.2%}."
    )


REPORTS = {"ladder": _ladder_report, "sprint": _sprint_report, "whole-run": _whole_run_report}
