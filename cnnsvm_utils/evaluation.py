"""Scores and accuracy of a trained model, computed in batches and in float32."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from .data.arrays import as_inputs, as_labels, as_pixels, as_tensor
from .data.splits import Split
from .losses import check_labels
from .speed.memory import memory_kept
from .speed.operations import FasterOperations
from .support.errors import is_out_of_memory, require_type
from .support.progress import progress


@torch.no_grad()
def scores(model: nn.Module, inputs: Any, dropout: bool = False) -> Tensor:
    """The model's output for a split, a tensor or an array, on the CPU.

    Images are bytes, or floats from 0 to 1. Dropout is off unless `dropout` turns it on.
    """
    require_type(model, nn.Module, "For a run or a saved model, pass its .model.")
    inputs = inputs.images if isinstance(inputs, Split) else as_inputs(inputs)
    if inputs.ndim == 3 and any(isinstance(layer, nn.Conv2d) for layer in model.modules()):
        inputs = as_inputs(inputs[:, None])  # grey images with no channel dimension
    example = next(model.parameters(), as_pixels(inputs[:0]))
    values = 2**17 if example.is_cpu else 2**21  # in a batch; a CPU is fastest when they stay in its cache
    size = max(32, values // inputs.shape[1:].numel())
    outputs = []
    with _evaluating(model, dropout), _explained(inputs), memory_kept(example.device), parametrize.cached():
        for chunk in progress(inputs.split(size), "scoring"):
            pixels = as_pixels(chunk)
            if pixels.is_floating_point():
                pixels = pixels.to(example.dtype)
            with FasterOperations() if example.is_cpu else nullcontext():
                output = model(pixels.to(example.device))
            outputs.append(output.cpu())
    return torch.cat(outputs)


def accuracy(scores: Any, labels: Any, top: int = 1) -> float:
    """The share of rows whose true class is among the `top` highest scores. A tie goes to the first."""
    scores = as_tensor(scores).cpu()
    labels = as_labels(labels.labels if isinstance(labels, Split) else labels).cpu()
    check_labels(scores, labels)
    if top < 1:
        raise ValueError(f"`top` is a number of guesses, at least 1, not {top}.")
    check_no_nan(scores)
    best = scores.argsort(dim=1, descending=True, stable=True)[:, :top]
    return int((best == labels[:, None]).sum()) / len(labels)


def nearest_neighbours(train: Split, queries: Split, k: int = 1) -> Tensor:
    """The labels of each query's `k` nearest training images by Euclidean distance, nearest first."""
    for split in (train, queries):
        require_type(split, Split, "Pass splits, such as data.train and data.test.")
    if not 1 <= k <= len(train):
        raise ValueError(f"`k` must be from 1 to the {len(train)} training images, not {k}.")
    known, labels = train.vectors(), []
    for chunk in progress(queries.vectors().split(500), "searching"):
        nearest = torch.cdist(chunk, known).topk(k, largest=False).indices
        labels.append(train.labels[nearest])
    return torch.cat(labels)


def check_no_nan(scores: Tensor) -> None:
    """NaN would count as the highest score, and give an accuracy that means nothing."""
    if broken := int(scores.isnan().any(1).sum()):
        raise ValueError(
            f"{broken} of {len(scores)} rows of scores hold NaN. Look for NaN in the inputs, or train again "
            "with a lower learning rate."
        )


@contextmanager
def _evaluating(model: nn.Module, dropout: bool) -> Iterator[None]:
    """Put every layer in evaluation mode, and afterwards back in the mode that it had."""
    modes = {layer: layer.training for layer in model.modules()}
    try:
        for layer in modes:
            layer.training = dropout and isinstance(layer, nn.Dropout | nn.Dropout1d | nn.Dropout2d)
        yield
    finally:
        for layer, mode in modes.items():
            layer.training = mode


@contextmanager
def _explained(inputs: Tensor) -> Iterator[None]:
    """torch's errors speak of an inner layer. Add what the model was given."""
    try:
        yield
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise MemoryError(f"Ran out of memory scoring inputs of shape {tuple(inputs.shape)}.") from error
        raise ValueError(
            f"The model cannot take inputs of shape {tuple(inputs.shape)}, which should be a batch of "
            f"examples like those that it was trained on: {error}"
        ) from error
