"""The two hinge losses and cross-entropy."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .support.errors import require_known, require_type

type Loss = Callable[[Tensor, Tensor], Tensor]
HEADS = ("svm", "softmax")


def multiclass_hinge(
    scores: Tensor, labels: Tensor, margin: float = 1.0, squared: bool = False, weight: Tensor | None = None
) -> Tensor:
    """max(0, s_j − s_y + margin), summed over the incorrect classes j and averaged over the batch.

    `weight` holds one factor a class; an example is scaled by the factor of its true class.
    """
    is_true = _is_true_class(scores, labels)
    true_score = scores.gather(1, labels.long()[:, None])
    hinge = (scores - true_score + float(margin)).relu().masked_fill(is_true, 0)
    if squared:
        hinge = hinge.square()
    losses = hinge.sum(1)
    if weight is not None:
        weight = torch.as_tensor(weight, dtype=losses.dtype, device=scores.device)
        if weight.shape != scores.shape[1:]:
            raise ValueError(
                f"Give one weight for each of {scores.shape[1]} classes, not {tuple(weight.shape)}."
            )
        losses = losses * weight[labels.long()]
    return losses.mean()


def one_vs_rest_hinge(scores: Tensor, labels: Tensor, squared: bool = True) -> Tensor:
    """max(0, 1 − t·s) with t = +1 for the true class and −1 for the rest, averaged over batch and classes."""
    margins = torch.where(_is_true_class(scores, labels), scores, -scores)
    hinge = (1.0 - margins).relu()
    if squared:
        hinge = hinge.square()
    return hinge.mean()


def cross_entropy(scores: Tensor, labels: Tensor, smoothing: float = 0.0) -> Tensor:
    """The softmax loss: torch's, with the same checks on its input as the hinges."""
    check_labels(scores, labels)
    if not scores.is_floating_point():
        scores = scores.float()
    return F.cross_entropy(scores, labels.long(), label_smoothing=smoothing)


def paper_objective(output_layer: nn.Linear, C: float = 1.0) -> Loss:
    """Agarap's objective: the last layer's mean squared weight, plus C times the one-vs-rest hinge."""
    if not hasattr(output_layer, "weight"):
        raise TypeError(
            "paper_objective makes a loss from a layer. Call it as paper_objective(model.output)."
        )

    def objective(scores: Tensor, labels: Tensor) -> Tensor:
        return output_layer.weight.square().mean() + C * one_vs_rest_hinge(scores, labels)

    return objective


def head_loss(head: str, hinge: Loss = one_vs_rest_hinge, smoothing: float = 0.0) -> Loss:
    """The loss that trains a head: `hinge` for "svm", and cross-entropy for "softmax"."""
    require_known("head", head, HEADS)
    if head == "svm":
        return hinge
    return partial(cross_entropy, smoothing=smoothing)


def _is_true_class(scores: Tensor, labels: Tensor) -> Tensor:
    """A mask shaped like `scores`, after checking that scores and labels belong together."""
    check_labels(scores, labels)
    return labels[:, None] == torch.arange(scores.shape[1], device=scores.device)


def check_labels(scores: Tensor, labels: Tensor) -> None:
    """Raise unless `scores` is (batch, classes) and `labels` holds one class number for each row."""
    for values in (scores, labels):
        require_type(values, Tensor, "Scores and labels must be tensors. Wrap them in torch.as_tensor(...).")
    if scores.ndim != 2 or labels.shape != scores.shape[:1] or scores.numel() == 0:
        raise ValueError(
            f"Scores of shape {tuple(scores.shape)} do not match labels of shape {tuple(labels.shape)}. "
            "Pass scores as (batch, classes) and labels as (batch,), with at least one example."
        )
    if labels.is_floating_point():
        raise ValueError(f"Labels are class numbers, not {labels.dtype}. Convert them with labels.long().")
    if labels.is_meta or (labels.is_cuda and torch.cuda.is_current_stream_capturing()):
        return  # values cannot be read while a CUDA graph is being recorded
    low, high = torch.stack(labels.aminmax()).tolist()
    if low < 0 or high >= scores.shape[1]:
        raise ValueError(
            f"Labels run from {low} to {high}, but the scores have {scores.shape[1]} classes. "
            f"Number the classes from 0 to {scores.shape[1] - 1}, or give the model more outputs."
        )
