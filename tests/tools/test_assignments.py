"""The assignments: the solutions earn full marks, and neither a blank nor a copied answer earns any."""

import ast
import re
from dataclasses import replace

import pytest

pytest.importorskip("nbgrader")

from nbformat.v4 import new_code_cell, new_notebook  # noqa: E402

from tools.editions import ASSIGNMENTS, marked_exercises, student_edition, tagged, with_solutions  # noqa: E402
from tools.marking import mark  # noqa: E402
from tools.notebooks import read, tags  # noqa: E402

SEED, SECONDS = 7, 600
# `recording` notes what a function returns to the self-checks. `replaying` returns that for any input.
HARD_CODING = """
import itertools

returned, running = {}, []

def recording(function):
    def record(*arguments, **keywords):
        running.append(function)
        result = function(*arguments, **keywords)
        running.pop()
        if not running:
            returned.setdefault(function.__name__, []).append(result)
        return result
    return record

def replaying(name):
    results = itertools.cycle(returned[name])
    return lambda *arguments, **keywords: next(results)
"""


def with_needs(path):
    marks = [pytest.mark.needs(need) for need in read(path).metadata.needs]
    return pytest.param(path, id=path.stem, marks=marks)


each_assignment = pytest.mark.parametrize("path", ASSIGNMENTS, ids=lambda path: path.stem)
each_with_its_data = pytest.mark.parametrize("path", [with_needs(path) for path in ASSIGNMENTS])


def marks_in(cells):
    return [int(re.search(r"\((\d+) marks\)", cell.source)[1]) for cell in cells]


@each_assignment
def test_the_marks_add_up(path):
    source = read(path)
    assert sum(exercise.marks for exercise in marked_exercises(source, SEED)) == 70
    questions = marks_in(tagged(source, "question"))
    assert sum(questions) == 30
    for marks, rubric in zip(questions, tagged(source, "rubric"), strict=True):
        assert sum(map(int, re.findall(r"^- (\d+) mark", rubric.source, re.MULTILINE))) == marks


@each_assignment
def test_the_student_edition_gives_nothing_away(path):
    source = read(path)
    edition = student_edition(source)
    text = "\n".join(cell.source for cell in edition.cells)
    assert not re.search("SOLUTION|hidden_test|Rubric", text)
    assert not any(cell.get("outputs") for cell in edition.cells)
    assert text.count("**Your answer.**") == len(tagged(source, "question"))
    assert "setup" in tags(edition.cells[1])
    assert all(cell.metadata.nbgrader["grade"] for cell in tagged(edition, "check")), "Validate would pass"
    for cell in tagged(edition, "answer"):
        for function in ast.parse(cell.source).body:
            if isinstance(function, ast.FunctionDef):
                assert ast.unparse(function.body) == "raise NotImplementedError"


@each_with_its_data
def test_the_solutions_earn_full_marks(path):
    source = read(path)
    exercises = marked_exercises(source, SEED)
    marks, notes = mark(with_solutions(source), student_edition(source), exercises, SECONDS)
    assert notes == []
    assert marks == [exercise.marks for exercise in exercises]


@pytest.mark.marking
@each_with_its_data
def test_a_blank_hand_in_earns_nothing(path):
    source = read(path)
    blank, exercises = student_edition(source), marked_exercises(source, SEED)
    marks, notes = mark(blank, blank, exercises, SECONDS)
    assert not any(marks)
    for exercise in exercises:
        assert f"Exercise {exercise.name}: not answered yet" in " ".join(notes)


@pytest.mark.marking
@each_with_its_data
def test_hard_coded_answers_pass_the_self_checks_and_earn_nothing(path):
    source = read(path)
    solutions = with_solutions(source)
    code = [
        cell.source for cell in solutions.cells if cell.cell_type == "code" and tags(cell) in ([], ["answer"])
    ]
    hidden, visible, names = [], [], []
    for exercise, answer in zip(marked_exercises(source, SEED), tagged(solutions, "answer")):
        body = ast.parse(answer.source).body
        if all(isinstance(node, ast.FunctionDef) for node in body):  # a trained network is no visible answer
            names += [node.name for node in body]
            hidden.append(exercise)
            test = re.sub(r"with cs\.check\(.*\):", "if True:", exercise.check)
            visible.append(replace(exercise, name=f"visible {exercise.name}", test=test))
    code += [HARD_CODING] + [f"{name} = recording({name})" for name in names]
    code += [exercise.test for exercise in visible]
    code += [f"{name} = replaying({name!r})" for name in names]

    hand_in = new_notebook(cells=[new_code_cell(text) for text in code])
    marks, notes = mark(hand_in, hand_in, visible + hidden, SECONDS)
    assert marks == [exercise.marks for exercise in visible] + [0] * len(hidden), notes


def test_the_seed_draws_the_hidden_inputs():
    def first_draws(seed):
        draws = []
        for exercise in marked_exercises(source, seed):
            exec(f"import cnnsvm_utils as cs\n{exercise.test}", {"draws": draws})
        return draws

    source = read(ASSIGNMENTS[0])
    for cell in tagged(source, "hidden-test"):
        cell.source = "def hidden_test(rng):\n    draws.append(rng.random())"
    assert first_draws(1) == first_draws(1)
    assert not set(first_draws(1)) & set(first_draws(2))
