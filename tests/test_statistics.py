"""Intervals and tests against textbook values."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

import cnnsvm_utils as cs


def test_interval_is_students():
    assert cs.interval([1, 2, 3]) == pytest.approx((2, 4.3027 / 3**0.5), abs=1e-4)
    with pytest.raises(ValueError, match="at least two"):
        cs.interval([1])


@pytest.mark.parametrize("right, trials", [(50, 100), (0, 7), (7, 7), (9923, 10_000)])
def test_wilson_is_scipys(right, trials):
    expected = stats.binomtest(right, trials).proportion_ci(method="wilson")
    assert cs.wilson(right / trials, trials) == pytest.approx(tuple(expected), abs=1e-7)


def test_mcnemar_counts_only_disagreements():
    assert cs.mcnemar(range(100, 200), range(100, 206)) == pytest.approx(2 / 2**6)
    assert cs.mcnemar([1, 2], [2, 1]) == 1


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        torch.tensor,
        pd.Series,
        list,
        np.int64,
        np.float32,
        np.nonzero,
        lambda wrong: ~wrong,
        lambda wrong: torch.tensor(wrong).nonzero(),
        lambda wrong: set(np.flatnonzero(wrong)),
    ],
)
def test_mcnemar_takes_masks_and_indices_in_any_form(form):
    a, b = np.arange(1000) < 20, np.arange(1000) < 200
    assert cs.mcnemar(form(a), form(b)) == pytest.approx(2 / 2**180, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: cs.mcnemar([3, 3, 7], [3, 5, 7]), "predictions != labels"),
        (lambda: cs.mcnemar([True, False, True], [4, 9]), "two masks of the same length"),
        (lambda: cs.mcnemar(0.99, 0.98), "Expected a list"),
        (lambda: cs.interval([1, float("nan")]), "NaN"),
        (lambda: cs.interval([[1, 2], [3, 4]]), "one number for each run"),
        (lambda: cs.wilson(99.2, 10_000), "not a percentage"),
    ],
)
def test_what_would_give_a_wrong_answer_is_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_an_interval_among_five_comparisons_is_the_99_per_cent_one():
    assert cs.interval([1, 2, 3], comparisons=5) == pytest.approx((2, 9.9248 / 3**0.5), abs=1e-4)
    with pytest.raises(ValueError, match="at least 1"):
        cs.interval([1, 2, 3], comparisons=0)
