"""A linear SVM or softmax classifier on fixed features, with its penalty chosen by cross-validation."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from ..data.splitting import number_copies
from ..losses import Loss, head_loss, one_vs_rest_hinge

PENALTIES = (
    3.0,
    0.3,
    0.03,
    0.003,
    0.0003,
)  # on the squared weights, against the loss summed over the examples
FOLDS = 5
MOST_EXAMPLES = 3000  # for cross-validation; the final fit uses all
ITERATIONS = 25  # of L-BFGS, for each penalty


def summed_hinge(scores: Tensor, labels: Tensor) -> Tensor:
    """The one-vs-rest squared hinge, summed over the classes as in a linear SVM."""
    return scores.shape[1] * one_vs_rest_hinge(scores, labels)


def fit_head(
    features: Tensor, labels: Tensor, classes: int, head: str = "svm", loss: Loss | None = None, seed: int = 0
) -> tuple[nn.Linear, pd.DataFrame]:
    """A linear layer, and the history of its fit, which ends with the cross-validated accuracy.

    The problem is convex and fits in memory, so L-BFGS solves it on all the examples at once, on the CPU.
    """
    loss = head_loss(head, summed_hinge) if loss is None else loss
    mean = features.mean(0)
    centred = features - mean
    accuracies = _cross_validate(centred, labels, classes, loss, seed)
    best = int(accuracies.argmax())  # a tie goes to the stronger penalty

    layer = new_layer(features.shape[1], classes)
    losses = []
    for penalty in PENALTIES[: best + 1]:  # the same path as in cross-validation
        losses += minimise(layer, centred, labels, loss, penalty)
    with torch.no_grad():
        layer.bias.sub_(layer.weight @ mean)  # so that it takes the features as they are

    history = pd.DataFrame({"loss": losses}, pd.RangeIndex(1, len(losses) + 1, name="step"))
    history.loc[len(losses), ["penalty", "validation"]] = PENALTIES[best], accuracies[best]
    return layer, history


def _cross_validate(features: Tensor, labels: Tensor, classes: int, loss: Loss, seed: int) -> np.ndarray:
    """For each penalty, the accuracy on examples that the fit did not see."""
    random = np.random.default_rng(seed)
    rows = torch.from_numpy(random.permutation(len(labels))[:MOST_EXAMPLES])
    features, labels = features[rows], labels[rows]
    folds = _folds(labels.numpy(), number_copies(features.numpy()))
    if len(features) < features.shape[1]:  # the examples span fewer dimensions, so rotate into those
        features = torch.linalg.qr(features.T).R.T
    right = np.zeros(len(PENALTIES))
    for fold in np.unique(folds):
        held = torch.from_numpy(folds == fold)
        layer = new_layer(features.shape[1], classes)
        for n, penalty in enumerate(PENALTIES):  # each fit starts from the one before
            minimise(layer, features[~held], labels[~held], loss, penalty)
            right[n] += int((layer(features[held]).argmax(1) == labels[held]).sum())
    return right / len(labels)


def _folds(labels: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Deal each class's examples to the folds in turn. Exact copies go to the same fold."""
    originals = np.unique(copies)
    if len(originals) < 2:
        raise ValueError("The training images are all the same, so there is nothing to learn from.")
    folds = np.zeros(len(labels), int)
    folds[originals[np.argsort(labels[originals], kind="stable")]] = np.arange(len(originals)) % FOLDS
    return folds[copies]


def new_layer(inputs: int, classes: int) -> nn.Linear:
    layer = nn.Linear(inputs, classes)
    nn.init.zeros_(layer.weight)
    nn.init.constant_(layer.bias, 2 / classes - 1)  # the mean of the one-vs-rest targets
    return layer


def minimise(layer: nn.Linear, features: Tensor, labels: Tensor, loss: Loss, penalty: float) -> list[float]:
    """Minimise the penalised loss in place. Returns its value at each evaluation."""
    optimizer = torch.optim.LBFGS(
        layer.parameters(), max_iter=ITERATIONS, history_size=5, line_search_fn="strong_wolfe"
    )
    values = []

    def objective() -> Tensor:
        optimizer.zero_grad()
        value = loss(layer(features), labels) + penalty * layer.weight.square().sum() / len(labels)
        value.backward()
        values.append(value.item())
        return value

    optimizer.step(objective)
    return values
