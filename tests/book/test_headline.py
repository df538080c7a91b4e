"""The README and the front page say what the recorded runs say."""

import numpy as np
import pandas as pd
import pytest

import cnnsvm_utils as cs
from cnnsvm_utils.statistics import paired_interval

headline = pytest.importorskip("tools.headline")


@pytest.mark.parametrize("page", headline.PAGES, ids=lambda page: page.name)
def test_the_headline_table_is_the_recorded_one(page):
    assert headline.TABLE.findall(page.read_text("utf-8")) == [headline.table()]


def test_the_readmes_other_accuracies_are_recorded_means():
    readme = headline.PAGES[0].read_text("utf-8")
    quoted = {
        "strong": (
            "dataset == 'cifar10' and variant == 'svm'",
            "dataset == 'cifar10' and variant == 'softmax'",
        ),
        "features": ("model == 'dinov2@126' and variant == 'svm'",),
        "one-shot": ("variant == 'siamese'", "variant == 'koch-small'"),
        "attention": [
            f"model == 'resnet18' and variant == '{v}'" for v in ("head", "attention-in-out", "full")
        ],
    }
    for experiment, queries in quoted.items():
        for query in queries:
            assert f"{cs.results(experiment).query(query)['accuracy'].mean():.1%}" in readme
    twins = cs.results("one-shot").query("variant == 'siamese'")
    assert f"{twins['accuracy_all_drawers'].mean():.1%}" in readme


def test_the_readmes_gap_in_tangs_experiment_is_the_recorded_one():
    runs = cs.results("tang").groupby("variant")["mistakes"]
    right = {head: np.array([~np.isin(range(10_000), wrong) for wrong in seeds]) for head, seeds in runs}
    gap, half_width = paired_interval(right["svm"], right["softmax"])
    assert f"{100 * gap:.2f} ± {100 * half_width:.2f} points" in headline.PAGES[0].read_text("utf-8")


def test_the_readmes_speeds_are_the_recorded_ones():
    readme = " ".join(headline.PAGES[0].read_text("utf-8").split())
    runs = pd.concat([cs.results("whole-run-cpu-float32"), cs.results("keras")])

    def speedups(table):
        """The least and the greatest of the runs' ratios of the first loop's time to the last one's."""
        times = table.groupby(["seed", "hardware", "instructions"])["ms"]
        ratios = times.first() / times.last()
        return f"{ratios.min():.1f} to {ratios.max():.1f}"

    step = speedups(pd.concat([runs.query("head == 'softmax'"), cs.results("ladder-cpu-float32")]))
    mnist = speedups(runs.query("dataset == 'mnist' and head == 'svm'"))
    fashion = speedups(runs.query("dataset != 'mnist'"))
    sprint = cs.results("sprint-cpu-float32").query("variant == 'sprint, svm'")
    graph = cs.results("ladder-cuda-bfloat16").set_index("variant")["speedup"]["CUDA graph"]
    assert f"step is {step} times" in readme
    assert f"{mnist} times as fast on MNIST, and {fashion} times" in readme
    assert f"{sprint['accuracy'].mean():.1%} on MNIST in {sprint['seconds'].median():.1f} s" in readme
    assert f"a step is {graph:.0f} times" in readme
