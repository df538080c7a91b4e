"""Run one handed-in notebook with the book's tests put into it, and let nbgrader mark each test."""

import ast
import logging
import re
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook
from nbgrader.preprocessors import Execute
from nbgrader.utils import determine_grade

CELLS_PER_NOTEBOOK = 5  # a whole notebook may take this many times as long as one cell
PREAMBLE = """\
import gc, os, sys
gc.set_threshold(200_000)  # torch is then imported sooner
sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # an endless loop may print
os.environ["MPLBACKEND"] = "Agg"  # Jupyter's own would close a figure after each statement
get_ipython().system = lambda command: None  # `!pip install` must not change the teacher's packages
"""


@dataclass(frozen=True)
class MarkedExercise:
    """`blank` and `check` are cells of the student edition. `test` raises unless the answer is right."""

    name: str
    marks: int
    blank: str
    check: str
    test: str


def statements(source: str) -> list[str]:
    """Split a student's cell, so that a line that works only on Colab does not stop the lines after it."""
    try:
        return [ast.unparse(node) for node in ast.parse(TransformerManager().transform_cell(source)).body]
    except (SyntaxError, ValueError, RecursionError):
        return [source]


def graded_cell(exercise: MarkedExercise) -> NotebookNode:
    grading = {"grade": True, "solution": False, "grade_id": exercise.name, "points": exercise.marks}
    return new_code_cell(f"import cnnsvm_utils as cs\n{exercise.test}", metadata={"nbgrader": grading})


def exercise_of(cell: NotebookNode) -> str | None:
    return cell.metadata.get("nbgrader", {}).get("grade_id")


def add_test(cells: list[NotebookNode], exercise: MarkedExercise) -> None:
    """Append the test, unless it has been tried since the last of the student's code."""
    for cell in reversed(cells):
        if exercise_of(cell) == exercise.name:
            return
        if exercise_of(cell) is None:
            break
    cells.append(graded_cell(exercise))


def with_tests(
    handed_in: NotebookNode, handed_out: NotebookNode, exercises: Sequence[MarkedExercise]
) -> NotebookNode:
    """The student's code, with each test in up to three places: an answer counts wherever it was typed.

    The places are the exercise's self-check, the start of the next exercise, and the end of the notebook.
    """
    by_name = {exercise.name: exercise for exercise in exercises}
    checks = {exercise.check.strip() for exercise in exercises}
    unchanged = {cell.source.strip() for cell in handed_out.cells}
    cells = [new_code_cell(PREAMBLE)]
    current, start = None, 0
    for cell in handed_in.cells:
        source = cell.source.replace("\r\n", "\n").strip("\n")
        heading = re.match(r"#+ Exercise (\S+):", source)
        if cell.cell_type == "markdown" and heading:
            if current:
                add_test(cells, current)
            current, start = by_name.get(heading[1]), len(cells)
        if cell.cell_type != "code":
            continue
        if current and source.strip() == current.blank.strip():
            cells.insert(start, new_code_cell(source))  # it would undo an answer that was typed above it
        elif source.strip() not in unchanged:
            cells += [new_code_cell(statement) for statement in statements(source)]
        elif source.strip() not in checks:
            cells.append(new_code_cell(source))
        for name in re.findall(r'cs\.check\("(.*?)"', source):
            if name in by_name:
                add_test(cells, by_name[name])
    for exercise in exercises:
        add_test(cells, exercise)
    notebook = new_notebook()
    notebook.cells = cells  # assigned, since new_notebook would want all of nbgrader's metadata
    return notebook


class Run(Execute):
    """nbgrader's runner, noting which cells finished: one that never ran has no error, yet earns nothing."""

    def __init__(self, seconds: int) -> None:
        super().__init__(kernel_name="python3", timeout=seconds, shutdown_kernel="immediate")
        self.log = logging.Logger("nbgrader", logging.CRITICAL)  # the CSV says what went wrong
        self.extra_arguments = ["--log-level=ERROR", "--HistoryManager.hist_file=:memory:"]
        self.finished: list[NotebookNode] = []
        self.settled: set[str] = set()  # the exercises whose test need not be tried again
        self.deadline = time.monotonic() + CELLS_PER_NOTEBOOK * seconds

    def preprocess_cell(self, cell: NotebookNode, resources: Any, index: int) -> tuple[NotebookNode, Any]:
        name = exercise_of(cell)
        if name in self.settled:
            return cell, resources
        super().preprocess_cell(cell, resources, index)
        cell.outputs = [output for output in cell.outputs if output.output_type == "error"]
        self.finished.append(cell)
        timed_out = any(output.ename == "CellTimeoutError" for output in cell.outputs)
        if name and (timed_out or not cell.outputs):
            self.settled.add(name)
        if time.monotonic() > self.deadline:
            raise TimeoutError
        return cell, resources


def why_failed(name: str, attempts: Sequence[NotebookNode]) -> str:
    """The verdict on the first attempt that found an answer."""
    verdicts = []
    for cell in attempts:
        error = cell.outputs[-1]
        is_verdict = error.ename == "AssertionError" and error.evalue
        verdicts.append(error.evalue[:200] if is_verdict else f"Exercise {name}: {error.ename}.")
    answered = [verdict for verdict in verdicts if "not answered yet" not in verdict]
    return next(iter(answered + verdicts), f"Exercise {name}: not reached.")


def mark(
    handed_in: NotebookNode, handed_out: NotebookNode, exercises: Sequence[MarkedExercise], seconds: int
) -> tuple[list[int], list[str]]:
    """Each exercise's marks, and notes on whatever went wrong. The notebook runs in an empty folder."""
    notebook = with_tests(handed_in, handed_out, exercises)
    run, notes = Run(seconds), []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            run.preprocess(notebook, {"metadata": {"path": folder}})
        except DeadKernelError:
            notes.append("The kernel died.")
        except TimeoutError:
            notes.append("The notebook ran out of time.")
        except Exception as error:
            notes.append(f"The run stopped with {type(error).__name__}.")

    errors = {output.ename for cell in run.finished if not exercise_of(cell) for output in cell.outputs}
    if errors:
        notes.append(f"A cell stopped with {', '.join(sorted(errors))}.")
    marks = []
    for exercise in exercises:
        attempts = [cell for cell in run.finished if exercise_of(cell) == exercise.name]
        marks.append(max((int(determine_grade(cell)[0]) for cell in attempts), default=0))
        if marks[-1] == 0:
            notes.append(why_failed(exercise.name, attempts))
    return marks, notes
