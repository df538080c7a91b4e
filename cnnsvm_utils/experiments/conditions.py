"""Draw a harder task from a data set: other numbers of classes and examples, label noise, or imbalance."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..data.batches import Batch


@dataclass(frozen=True)
class Condition:
    """Only the training examples are noisy or imbalanced. The validation and test examples never are."""

    classes: int = 10
    per_class: int = 100  # training examples, on average
    noise: float = 0.0  # the share of labels that is replaced by a random incorrect one
    imbalance: float = 1.0  # the largest class's size, divided by the smallest's
    validation: int = 100  # examples of each class


def falling_counts(classes: int, per_class: float, imbalance: float) -> list[int]:
    """Class sizes with this mean, which fall by a constant factor from each class to the next."""
    shares = imbalance ** -torch.linspace(0, 1, classes)
    return (per_class * shares / shares.mean()).round().clamp(min=1).int().tolist()


def draw_task(pool: Batch, test: Batch, condition: Condition, seed: int) -> tuple[Batch, Batch, Batch]:
    """Training and validation examples from `pool`, and the test examples of the same classes.

    The seed picks the classes, their order of size, the examples and the incorrect labels.
    """
    generator = torch.Generator().manual_seed(seed)
    inputs, labels = pool
    order = torch.randperm(int(labels.max()) + 1, generator=generator)
    new_label = order.argsort()  # the classes that are kept get the numbers from 0
    counts = falling_counts(condition.classes, condition.per_class, condition.imbalance)
    for_training, for_validation = [], []
    for label, count in zip(order, counts):
        rows = torch.where(labels == label)[0]
        if len(rows) < condition.validation + count:
            raise ValueError(f"Class {int(label)} has {len(rows)} examples, too few for {condition}.")
        rows = rows[torch.randperm(len(rows), generator=generator)]
        for_validation.append(rows[: condition.validation])
        for_training.append(rows[condition.validation :][:count])
    train, validation = torch.cat(for_training), torch.cat(for_validation)
    test_inputs, test_labels = test[0], new_label[test[1]]
    kept = test_labels < condition.classes
    return (
        (inputs[train], _with_noise(new_label[labels[train]], condition, generator)),
        (inputs[validation], new_label[labels[validation]]),
        (test_inputs[kept], test_labels[kept]),
    )


def _with_noise(labels: Tensor, condition: Condition, generator: torch.Generator) -> Tensor:
    changed = torch.rand(len(labels), generator=generator) < condition.noise
    offsets = torch.randint(1, condition.classes, labels.shape, generator=generator)
    return torch.where(changed, (labels + offsets) % condition.classes, labels)
