"""Five losses under harder conditions: on frozen features for breadth, and end to end to confirm."""

from functools import cache, partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..data.batches import Batch
from ..data.splits import Data, Split
from ..evaluation import accuracy, scores
from ..losses import Loss, cross_entropy, multiclass_hinge
from ..models import sprint_network
from ..oneshot.drawings import resize
from ..oneshot.omniglot import omniglot
from ..recipes import fit
from ..transfer.features import build_for
from ..transfer.linear_head import minimise, new_layer, summed_hinge
from .calibration import best_temperature, calibration_error
from .conditions import Condition, draw_task
from .records import best
from .runner import Plan, Row, grid, load


def square_loss(outputs: Tensor, labels: Tensor) -> Tensor:
    """Hui and Belkin's loss, summed over the classes. With over 100 it has their rescaling for 1,000."""
    classes = outputs.shape[1]
    weight, target = (15, 30) if classes > 100 else (1, 1)
    is_true = F.one_hot(labels, classes).bool()
    return torch.where(is_true, weight * (outputs - target).square(), outputs.square()).sum(1).mean()


LOSSES: dict[str, Loss] = {
    "cross-entropy": cross_entropy,
    "label smoothing": partial(cross_entropy, smoothing=0.1),
    "one-vs-rest hinge": summed_hinge,
    "multiclass hinge": multiclass_hinge,
    "square loss": square_loss,
}
TEN_CLASSES = {
    "standard": Condition(),
    "5 per class": Condition(per_class=5),
    "20 per class": Condition(per_class=20),
    "500 per class": Condition(per_class=500),
    "20% noise": Condition(noise=0.2),
    "40% noise": Condition(noise=0.4),
    "imbalance 10:1": Condition(imbalance=10),
    "imbalance 100:1": Condition(imbalance=100),
}
BY_CLASSES = {f"{n} classes": Condition(n, per_class=10, validation=5) for n in (10, 30, 102)}
CONDITIONS = TEN_CLASSES | BY_CLASSES
BACKBONES = {"cifar10": "resnet18@64", "flowers102": "resnet18@128"}
PENALTIES = torch.logspace(2, -4, 13).tolist()  # each is about a third of the one before
RATES = (0.001, 0.003, 0.01, 0.03, 0.1)


@cache
def examples(dataset: str) -> tuple[Batch, Batch]:
    """The pool that training and validation examples are drawn from, and the test examples."""
    if dataset == "omniglot":  # each character is a class, and five of its twenty writers are for the test
        drawings = resize(omniglot("background").images, 28)[:, :, None]
        labels = torch.arange(len(drawings))[:, None].expand(-1, 20)
        pool = drawings[:, :15].flatten(0, 1), labels[:, :15].flatten()
        return pool, (drawings[:, 15:].flatten(0, 1), labels[:, 15:].flatten())
    data = load(dataset)
    parts = [data.train[:10_000]] if data.validation is None else [data.train, data.validation]
    pool = torch.cat([part.images for part in parts]), torch.cat([part.labels for part in parts])
    return pool, (data.test.images, data.test.labels)


@cache
def features(dataset: str, device: torch.device) -> list[Batch]:
    """`examples`, as a frozen ResNet-18's features."""
    body = build_for(load(dataset), BACKBONES[dataset], device).body
    return [(scores(body, images), labels) for images, labels in examples(dataset)]


def measures(validation: Batch, test: Batch) -> Row:
    """From the scores and labels of each: the accuracy, and the calibration before and after scaling."""
    temperature, (outputs, labels) = best_temperature(*validation), test
    return {
        "accuracy": round(accuracy(outputs, labels), 5),
        "temperature": float(f"{temperature:.4g}"),
        "ece": round(calibration_error(outputs, labels), 4),
        "ece_scaled": round(calibration_error(outputs / temperature, labels), 4),
    }


def on_features(dataset: str, variant: str, condition: str, seed: int, device: torch.device, **_: Any) -> Row:
    """Fit a linear head with each penalty in turn, and test the one that is best on validation data."""
    pool, all_tests = features(dataset, device)
    (inputs, labels), validation, test = draw_task(pool, all_tests, CONDITIONS[condition], seed)
    mean, layer = inputs.mean(0), new_layer(inputs.shape[1], CONDITIONS[condition].classes)
    highest = -1.0
    for penalty in PENALTIES:
        minimise(layer, inputs - mean, labels, LOSSES[variant], penalty)
        with torch.no_grad():
            validation_scores = layer(validation[0] - mean)
            if (reached := accuracy(validation_scores, validation[1])) >= highest:
                highest, chosen = reached, penalty
                outputs = (validation_scores, validation[1]), (layer(test[0] - mean), test[1])
    return measures(*outputs) | {"penalty": float(f"{chosen:.3g}"), "precision": "float32"}


def end_to_end(
    dataset: str, variant: str, condition: str, seed: int, tuning: bool = False, **settings: Any
) -> Row:
    """Train the sprint network from random weights."""
    chosen = CONDITIONS[condition]
    train, validation, test = (Split(*part) for part in draw_task(*examples(dataset), chosen, seed))
    data = Data(dataset, [str(n) for n in range(chosen.classes)], train, test)
    settings |= {"network": sprint_network, "fast": True, "batch": 64, "smoothing": 0}
    model = fit(data, "sprint", loss=LOSSES[variant], seed=seed, **settings).model
    validation_scores = scores(model, validation)
    if tuning:
        return {"accuracy": accuracy(validation_scores, validation.labels)}
    return measures((validation_scores, validation.labels), (scores(model, test), test.labels))


def feature_runs() -> list[Row]:
    rows = grid(dataset=["cifar10"], condition=TEN_CLASSES, variant=LOSSES, seed=range(10))
    return rows + grid(dataset=["flowers102"], condition=BY_CLASSES, variant=LOSSES, seed=range(10))


def network_runs(**choices: Any) -> list[Row]:
    hardest = ("standard", "5 per class", "40% noise", "imbalance 100:1")
    rows = grid(dataset=["fashion-mnist"], condition=hardest, variant=LOSSES, steps=[300], **choices)
    return rows + grid(
        dataset=["omniglot"], condition=["102 classes"], variant=LOSSES, steps=[300], **choices
    )


def final_network_runs() -> list[Row]:
    rows = network_runs(seed=range(10))
    for row in rows:
        row |= best("losses-search", ["lr"], condition=row["condition"], variant=row["variant"])
    return rows


PLANS = {
    "losses": Plan(feature_runs, on_features),
    "losses-search": Plan(lambda: network_runs(seed=[100], lr=RATES), partial(end_to_end, tuning=True)),
    "losses-end-to-end": Plan(final_network_runs, end_to_end),
}
