"""The README and the front page say what the recorded runs say."""

import numpy as np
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
    runs = cs.results("whole-run-cpu-float32")

    def speedups(table):
        """The first loop's time over the last one's, on which all the table's runs must agree."""
        times = table.groupby(["seed", "instructions"])["ms"]
        (ratio,) = {f"{ratio:.1f}" for ratio in times.first() / times.last()}
        return ratio

    softmax, ladder = speedups(runs.query("head == 'softmax'")), speedups(cs.results("ladder-cpu-float32"))
    avx512 = speedups(cs.results("keras"))
    avx2 = speedups(runs.query("instructions == 'AVX2' and head == 'svm'"))
    fashion = speedups(runs.query("dataset != 'mnist'"))
    sprint = cs.results("sprint-cpu-float32").query("variant == 'sprint, svm'")
    graph = cs.results("ladder-cuda-bfloat16").set_index("variant")["speedup"]["CUDA graph"]
    assert f"{softmax} to {ladder} times" in readme
    assert f"{avx512} (AVX-512) to {avx2} (AVX2) times as fast on MNIST, and {fashion} times" in readme
    assert f"{sprint['accuracy'].mean():.1%} on MNIST in {sprint['seconds'].median():.1f} s" in readme
    assert f"a step is {graph:.0f} times" in readme
