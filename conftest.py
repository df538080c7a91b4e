"""Make a bare `pytest --nbval` check the chapters as the book intends."""

import os
from functools import cache

import pytest

import cnnsvm_utils as cs

collect_ignore = ["notebooks/assignments"]  # tests/tools/test_assignments.py runs these


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config):
    """Share the whole suite between two processes, with half of the cores each. `-n 0` keeps it in one."""
    option = config.option
    whole_suite = getattr(option, "nbval", False) and not option.file_or_dir and not option.usepdb
    undecided = getattr(option, "numprocesses", 0) is None and not hasattr(config, "workerinput")
    if whole_suite and undecided:
        import torch

        if threads := torch.get_num_threads() // 2:
            os.environ["OMP_NUM_THREADS"] = str(threads)
            option.numprocesses, option.dist = 2, "loadfile"  # a chapter's cells share one kernel
    return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    if getattr(config.option, "nbval", False):
        config.option.nbval_current_env = not config.option.nbval_kernel_name
        config.option.nbval_sanitize_with = str(config.rootpath / "tools" / "masks.cfg")


class ExerciseItem(pytest.Item):
    """Runs the solution and each common mistake through the self-check, in the chapter's own kernel."""

    def __init__(self, exercise, **settings):
        super().__init__(**settings)
        self.exercise = exercise

    def verdict(self, answer):
        messages = []
        code = f"{answer}\n{self.exercise.check}"
        reply = self.parent.kernel.kc.execute_interactive(code, output_hook=messages.append, timeout=600)
        assert reply["content"]["status"] == "ok", reply["content"].get("evalue")
        return "".join(message["content"].get("text", "") for message in messages)

    def runtest(self):
        name = f"Exercise {self.exercise.name}"
        assert f"{name}: not answered yet." in self.verdict(self.exercise.answer)
        for mistake in self.exercise.mistakes:
            assert f"{name}: not right yet. Hint: " in self.verdict(mistake)
        assert f"{name}: correct." in self.verdict(self.exercise.solution)

    def reportinfo(self):
        return self.path, 0, self.name


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    if report.passed and hasattr(collector, "nb"):
        from tools.exercises import exercises

        for exercise in exercises(collector.nb):
            item = ExerciseItem.from_parent(collector, name=f"Exercise {exercise.name}", exercise=exercise)
            report.result.append(item)
        for need in collector.nb.metadata.get("needs", []):
            collector.add_marker(pytest.mark.needs(need))
    return report


@cache
def why_missing(need):
    try:
        cs.prefetch(need)
    except cs.DataUnavailable as error:
        return str(error)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        if reason := why_missing(*marker.args):
            (pytest.fail if os.environ.get("CNNSVM_REQUIRE_DATA") else pytest.skip)(reason)
    if item.get_closest_marker("cuda") and cs.pick_device().type != "cuda":
        pytest.skip("needs an NVIDIA GPU")
