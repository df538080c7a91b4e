"""Mark the handed-in notebooks of one chapter or assignment into a CSV, with nbgrader.

This runs the students' code with your permissions, so use a container or a spare account.
"""

import argparse
import csv
import re
import secrets
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from nbformat import NotebookNode

from .course import COURSE
from .editions import ASSIGNMENTS, is_assignment, marked_exercises, student_edition, with_solutions
from .generated import is_edited, write_generated
from .hand_ins import HandIn, find_hand_ins
from .marking import mark
from .notebooks import CHAPTERS, read

type Row = dict[str, str | int]
SEEDS = 10**9


def as_text(value: str) -> str:
    """A spreadsheet would run a value that begins like a formula."""
    return f"'{value}" if re.match(r"[=+\-@\s]", value) else value


def marked_rows(hand_ins: Sequence[HandIn], source: NotebookNode, seed: int, seconds: int) -> Iterator[Row]:
    exercises, handed_out = marked_exercises(source, seed), student_edition(source)
    out_of = sum(exercise.marks for exercise in exercises)
    for hand_in in hand_ins:
        marks, notes = [0] * len(exercises), [hand_in.problem]
        if hand_in.notebook is not None:
            marks, notes = mark(hand_in.notebook, handed_out, exercises, seconds)
        row: Row = {"file": as_text(hand_in.name)}
        row |= {f"exercise {exercise.name}": earned for exercise, earned in zip(exercises, marks)}
        row |= {"total": sum(marks), "out of": out_of, "notes": as_text(" ".join(notes))}
        row["student"] = as_text(hand_in.student)
        if is_assignment(source):
            row["seed"] = seed
        print(f"{sum(marks)}/{out_of}  {hand_in.name}", file=sys.stderr)
        yield row


def write_table(rows: Iterable[Row], out: Path, overwrite: bool) -> None:
    """Each row goes into a new file as soon as it is known. That replaces `out` only when all are there."""
    out.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(".csv", f"{out.stem}-so-far-", out.parent)
    so_far = Path(name)
    try:
        # Excel needs the byte-order mark to read UTF-8.
        with open(
            handle, "w", buffering=1, encoding="utf-8-sig", errors="backslashreplace", newline=""
        ) as file:
            writer = csv.writer(file)
            for number, row in enumerate(rows):
                if number == 0:
                    writer.writerow(row.keys())
                writer.writerow(row.values())
        kept = write_generated({out.name: so_far.read_bytes()}, out.parent, overwrite)
    except KeyboardInterrupt:
        sys.exit(f"Interrupted. The marks so far are in {so_far}")
    except PermissionError:
        sys.exit(f"Could not write {out}, which may be open in a spreadsheet. The marks are in {so_far}")
    if kept:
        sys.exit(f"The new marks are in {so_far}")
    so_far.unlink()
    print(f"Wrote {out}")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.mark", description=__doc__)
    parser.add_argument("chapter", help="a name such as 03-softmax or a2-layers, or the notebook's path")
    parser.add_argument(
        "folder", type=Path, help="a folder or zip file of handed-in notebooks, or one notebook"
    )
    parser.add_argument("--out", type=Path, help="the CSV to write (default: _build/course/marks/NAME.csv)")
    parser.add_argument("--overwrite", action="store_true", help="replace the CSV even if it was edited")
    parser.add_argument("--timeout", type=int, default=120, help="seconds for one cell (default: 120)")
    parser.add_argument("--seed", type=int, help="draws an assignment's test inputs (default: a new one)")
    options = parser.parse_args(arguments)
    if options.seed is None:
        options.seed = secrets.randbelow(SEEDS)
    if not 0 <= options.seed < SEEDS:
        sys.exit(f"--seed must be from 0 to {SEEDS - 1}.")
    if options.timeout < 1:
        sys.exit("--timeout must be at least 1.")
    if options.out and options.out.suffix != ".csv":
        sys.exit("--out must end in .csv.")
    return options


def main(arguments: Sequence[str] | None = None) -> None:
    options = parse(arguments)
    known = {path.stem: path for path in CHAPTERS + ASSIGNMENTS}
    path = known.get(options.chapter, Path(options.chapter))
    if not path.is_file():
        sys.exit(f"Unknown chapter {options.chapter!r}. Choose from: {', '.join(known)}.")
    out = (options.out or COURSE / "marks" / f"{path.stem}.csv").expanduser()
    if is_edited(out.parent, out.name) and not options.overwrite:
        sys.exit(f"{out} may hold your own changes. Name another file with --out, or add --overwrite.")
    folder = options.folder.expanduser()
    hand_ins = [file for file in find_hand_ins(folder) if (folder / file.name).resolve() != out.resolve()]
    if not hand_ins:
        sys.exit(f"Found no files in {folder}. Give the folder or the zip file that holds the notebooks.")
    source = read(path)
    exercises = marked_exercises(source, options.seed)
    if not exercises:
        sys.exit(f"{path} has no exercises.")

    print("Checking that the book's own solutions earn full marks here", file=sys.stderr)
    marks, notes = mark(with_solutions(source), student_edition(source), exercises, options.timeout)
    if not all(marks):
        sys.exit(f"They do not. Fetch the chapter's data, or raise --timeout. {' '.join(notes)}")
    write_table(marked_rows(hand_ins, source, options.seed, options.timeout), out, options.overwrite)


if __name__ == "__main__":
    main()
