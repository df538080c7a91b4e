"""Whether a classifier's confidence equals its accuracy, and the temperature that brings them closest."""

import math

import scipy
from torch import Tensor

from ..losses import check_labels, cross_entropy


def calibration_error(scores: Tensor, labels: Tensor, groups: int = 10) -> float:
    """The mean gap between confidence and accuracy, in equal `groups` of examples sorted by confidence."""
    check_labels(scores, labels)
    confidence, predicted = scores.softmax(1).max(1)
    excess = confidence - (predicted == labels).float()
    parts = excess[confidence.argsort()].tensor_split(groups)
    return sum(abs(float(part.sum())) for part in parts) / len(labels)


def best_temperature(scores: Tensor, labels: Tensor) -> float:
    """The divisor of the scores, from 0.0001 to 10,000, that gives the lowest cross-entropy."""

    def loss(logarithm: float) -> float:
        return cross_entropy(scores / math.exp(logarithm), labels).item()

    limit = math.log(10_000)
    return math.exp(scipy.optimize.minimize_scalar(loss, bounds=(-limit, limit), method="bounded").x)
