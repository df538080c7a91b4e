"""Tang's MNIST experiment: a fully connected network on 70 principal components, with either head."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import count

import torch
from torch import Tensor, nn

from ..data.batches import Batch, batches
from ..evaluation import scores
from ..losses import HEADS, head_loss
from ..models import named
from ..training import train
from .records import best
from .runner import Plan, Row, grid, load
from .summary import curves, scored

COMPONENTS, WIDTH, BATCH, RATE, UPDATES = 70, 512, 200, 0.1, 120_000  # as published
MOMENTUM = 0.9  # the paper gives no momentum, activation or initialisation
mnist = partial(grid, dataset=["mnist"])


@cache
def projected(dataset: str, tuning: bool) -> tuple[Batch, Batch]:
    """The training and the scored examples, on the training images' principal components, not whitened."""
    data = load(dataset).for_tuning(10_000) if tuning else load(dataset)
    known, scored_images = data.train.vectors(), data.test.vectors()
    mean = known.mean(0)
    directions = torch.linalg.eigh(known.T.cov()).eigenvectors[:, -COMPONENTS:]
    train_inputs, test_inputs = (known - mean) @ directions, (scored_images - mean) @ directions
    return (train_inputs, data.train.labels), (test_inputs, data.test.labels)


def network() -> nn.Sequential:
    return named(
        dense1=nn.Linear(COMPONENTS, WIDTH),
        relu1=nn.ReLU(inplace=True),
        dense2=nn.Linear(WIDTH, WIDTH),
        relu2=nn.ReLU(inplace=True),
        output=nn.Linear(WIDTH, 10),
    )


def with_fading_noise(source: Iterator[Batch], steps: int) -> Iterator[Batch]:
    """Add Gaussian noise whose standard deviation falls from 1 to 0 over the run."""
    for step, (inputs, labels) in zip(count(), source):
        yield inputs + (1 - step / steps) * torch.randn_like(inputs), labels


def run(
    dataset: str,
    variant: str,
    seed: int,
    steps: int,
    C: float,
    penalty: float,
    device: torch.device,
    precision: str,
    tuning: bool = False,
) -> Row:
    """Minimise C × the head's loss + `penalty` / 2 × the sum of the last layer's squared weights."""
    examples, (inputs, labels) = projected(dataset, tuning)
    torch.manual_seed(seed)
    model, loss = network().to(device), head_loss(variant)
    penalised: Row = {"params": [model.output.weight], "weight_decay": penalty}  # type: ignore[union-attr]
    others: Row = {"params": [p for name, p in model.named_parameters() if name != "output.weight"]}
    optimizer = torch.optim.SGD([penalised, others], RATE, MOMENTUM, fused=True)

    def objective(outputs: Tensor, answers: Tensor) -> Tensor:
        return C * loss(outputs, answers)

    source = with_fading_noise(batches(examples, BATCH, seed, device), steps)
    history = train(
        model,
        objective,
        source,
        steps,
        optimizer,
        schedule=lambda done: 1 - done,
        metrics={},
        precision=precision,
    )
    return scored(scores(model, inputs), labels) | curves(history)


def trials() -> list[Row]:
    """Nine for each head, at a sixth of the length. The hinge is a mean of ten terms, so its C is larger."""
    scales = {"svm": (1.0, 3.0, 10.0), "softmax": (0.3, 1.0, 3.0)}
    rows = []
    for head, choices in scales.items():
        rows += mnist(variant=[head], seed=[100], steps=[UPDATES // 6], C=choices, penalty=(1e-4, 1e-3, 1e-2))
    return rows


def finals() -> list[Row]:
    rows = mnist(seed=range(8), variant=HEADS, steps=[UPDATES])
    return [row | best("tang-search", ["C", "penalty"], variant=row["variant"]) for row in rows]


PLANS = {"tang-search": Plan(trials, partial(run, tuning=True)), "tang": Plan(finals, run)}
