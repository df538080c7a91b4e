"""Intervals and a paired test."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy  # its `stats` is slow to import, and is loaded only when it is used


def interval(values: Iterable[Any], comparisons: int = 1) -> tuple[float, float]:
    """The mean over seeds, and the half-width of its 95% t-interval. Pass differences for a paired one.

    If it is one of several `comparisons`, Bonferroni's correction widens it.
    """
    if comparisons < 1:
        raise ValueError(f"The number of comparisons is at least 1, not {comparisons}.")
    numbers = _as_array(values).astype(float)
    if numbers.ndim != 1:
        raise ValueError(f"An interval takes one number for each run, not the shape {numbers.shape}.")
    if len(numbers) < 2:
        raise ValueError(f"An interval needs at least two runs, not {len(numbers)}.")
    if not np.isfinite(numbers).all():
        raise ValueError(
            "Some values are NaN or infinite. If they are differences, do the two indexes match?"
        )
    half_width = scipy.stats.t.ppf(1 - 0.025 / comparisons, len(numbers) - 1) * scipy.stats.sem(numbers)
    return float(numbers.mean()), float(half_width)


def paired_interval(right_a: np.ndarray, right_b: np.ndarray, comparisons: int = 1) -> tuple[float, float]:
    """The accuracy of a minus that of b, and the half-width of a 95% interval for new seeds and new images.

    Each array says, for every seed (rows) and test image (columns), whether the answer was right. The
    interval is Welch's, from both sources of variation, widened for so many `comparisons`.
    """
    gains = right_a.astype(float) - right_b
    by_seed = gains.mean(1)
    by_image = np.append(gains.mean(0), [1, -1])  # one imagined win each, or a few images would seem certain
    variances = np.array([scipy.stats.sem(by_seed), scipy.stats.sem(by_image)]) ** 2
    freedoms = np.array([len(by_seed), len(by_image)]) - 1
    freedom = variances.sum() ** 2 / (variances**2 / freedoms).sum()
    half_width = scipy.stats.t.ppf(1 - 0.025 / comparisons, freedom) * np.sqrt(variances.sum())
    return float(gains.mean()), float(half_width)


def wilson(accuracy: float, trials: int) -> tuple[float, float]:
    """The ends of the 95% Wilson interval for an accuracy measured on so many independent trials."""
    if not 0 <= accuracy <= 1:
        raise ValueError(f"The accuracy is a share from 0 to 1, not a percentage or a count: {accuracy}.")
    if trials < 1:
        raise ValueError(f"An accuracy needs at least one trial, not {trials}.")
    z = 1.959964  # 95% of a normal distribution lies within this many standard deviations
    share = round(float(accuracy) * int(trials)) / int(trials)
    extra = z**2 / int(trials)
    centre = (share + extra / 2) / (1 + extra)
    half_width = (extra * share * (1 - share) + extra**2 / 4) ** 0.5 / (1 + extra)
    return max(centre - half_width, 0.0), min(centre + half_width, 1.0)


def mcnemar(mistakes_a: Iterable[Any], mistakes_b: Iterable[Any]) -> float:
    """The exact two-sided p-value of McNemar's test, for two classifiers on the same test set.

    Give the indices of the examples that each got wrong, or two masks such as `predictions != labels`.
    """
    a, b = _as_array(mistakes_a).ravel(), _as_array(mistakes_b).ravel()
    if _is_mask(a) or _is_mask(b):
        if a.shape != b.shape or not np.isin([a, b], [0, 1]).all():
            raise ValueError("Give two masks of the same length, or two lists of indices.")
        a, b = np.flatnonzero(a), np.flatnonzero(b)
    for indices in (a, b):
        if len(np.unique(indices)) < len(indices) or (indices % 1 != 0).any() or (indices < 0).any():
            raise ValueError("These are not the indices of mistakes. Pass `predictions != labels` for each.")
    only_a, only_b = len(np.setdiff1d(a, b)), len(np.setdiff1d(b, a))
    if only_a + only_b == 0:
        return 1.0
    return float(scipy.stats.binomtest(only_a, only_a + only_b).pvalue)


def _is_mask(values: np.ndarray) -> bool:
    """True and False, or ones and zeros with a repeat, which indices cannot have."""
    repeats = len(np.unique(values)) < len(values)
    return values.dtype == bool or (repeats and bool(np.isin(values, [0, 1]).all()))


def _as_array(values: Any) -> np.ndarray:
    """An array from a tensor on any device, a column of a table, a set or any other collection."""
    if hasattr(values, "tolist"):
        values = values.tolist()
    if isinstance(values, dict) or hasattr(values, "columns") or not isinstance(values, Iterable):
        raise TypeError(f"Expected a list, an array or one column, not a {type(values).__name__}.")
    return np.array([value.tolist() if hasattr(value, "tolist") else value for value in values])
