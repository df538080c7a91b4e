"""Write runs as a CSV table, without losing the rows or the edits that it already holds."""

import io
from pathlib import Path
from typing import Any

import pandas as pd

from ..support.files import keep_a_copy, write_whole

type Row = dict[str, Any]
FIRST = ["dataset", "variant", "seed", "accuracy"]
ABOUT = ["seconds", "hardware", "precision", "torch"]


def as_table(rows: list[Row]) -> pd.DataFrame:
    """The rows, with the columns that name a run first, and long series last."""
    table = pd.DataFrame(rows)
    series = [column for column in table if any(isinstance(value, list) for value in table[column])]
    middle = [column for column in table if column not in FIRST + ABOUT + series]
    return table[FIRST + middle + ABOUT + series]


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write `table` in place of any file at `path`, of which a copy is kept."""
    if path.exists():
        keep_a_copy(path)
    write_whole(path, _as_csv(table))


def add_to_table(path: Path, table: pd.DataFrame, settings: list[Row]) -> None:
    """Add the runs of these `settings` to the file at `path`.

    A new run takes the place of an earlier one with the same setting, so that no seed counts twice. If that
    changes anything in the file, or the file is no longer a table of runs, a copy of it is kept.
    """
    new = _read_as_text(_as_csv(table))
    try:
        old = _read_as_text(path.read_bytes())
    except (FileNotFoundError, ValueError):
        old = pd.DataFrame()
    if not set(FIRST) <= set(old):
        write_table(path, new)
        return
    repeated = pd.Series([_has_one_of(settings, row) for row in old.to_dict("records")], old.index, bool)
    unchanged = [_filled_cells(row) for row in new.to_dict("records")]
    if any(_filled_cells(row) not in unchanged for row in old[repeated].to_dict("records")):
        keep_a_copy(path)
    write_whole(path, _as_csv(pd.concat([old[~repeated], new])))


def _as_csv(table: pd.DataFrame) -> bytes:
    return table.to_csv(index=False, lineterminator="\n").encode()


def _read_as_text(content: bytes) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)


def _has_one_of(settings: list[Row], row: Row) -> bool:
    """Whether a row was made with one of the settings, for any number of steps."""
    for setting in settings:
        if all(_value(row.get(key)) == _value(setting[key]) for key in setting if key != "steps"):
            return True
    return False


def _filled_cells(row: Row) -> Row:
    return {column: _value(cell) for column, cell in row.items() if cell != ""}


def _value(cell: object) -> float | str:
    """One form for 5, "5" and "5.0", and one for True and a spreadsheet's "TRUE"."""
    try:
        return float(str(cell))
    except ValueError:
        return str(cell).lower()
