"""One-shot accuracy on Omniglot under both protocols, and the small twins' ideas added one by one."""

from functools import cache, partial
from itertools import accumulate
from operator import or_
from typing import Any

import torch

from ..devices import hardware
from ..oneshot import omniglot as alphabets
from ..oneshot.baselines import hausdorff, pixel_similarity
from ..oneshot.koch import WRITERS
from ..oneshot.siamese import train_siamese
from ..oneshot.small_koch import train_small_koch
from ..oneshot.tasks import Similarity, digit_trials, draw_trials, solve
from . import koch_search
from .records import best
from .runner import Plan, Row, grid, load
from .summary import curves

omniglot = cache(alphabets.omniglot)
runs = partial(grid, dataset=["omniglot"])
BASELINES = {"pixels": pixel_similarity, "hausdorff": hausdorff}
OFF = {"norm": False, "all_pairs": False, "within": False, "turned": False, "centred": False}
CHANGES: dict[str, Row] = {  # each is made on top of those before it
    "105 pixels": {"size": 105, "loss": "cross-entropy", **OFF},
    "35 pixels": {"size": 35},
    "batch norm": {"norm": True},
    "all pairs": {"all_pairs": True},
    "same alphabet": {"within": True},
    "turned alphabets": {"turned": True},
    "centred": {"centred": True},
    "hinge": {"loss": "hinge"},
    "softmax": {"loss": "softmax"},
}
ABLATIONS = dict(zip(CHANGES, accumulate(CHANGES.values(), or_)))


def share(similarity: Similarity, trials: alphabets.Trials) -> float:
    return solve(similarity, trials).double().mean().item()


def tested(similarity: Similarity) -> Row:
    """The 400 official trials; 2,000 on the same alphabets with all twenty writers; and 400 on MNIST."""
    right = solve(similarity, alphabets.official_runs()).flatten()
    return {
        "accuracy": right.double().mean().item(),
        "accuracy_all_drawers": share(similarity, draw_trials(omniglot("test"))),
        "accuracy_mnist": share(similarity, digit_trials(load("mnist").test)),
        "mistakes": (~right).nonzero()[:, 0].tolist(),
    }


def run(dataset: str, variant: str, **settings: Any) -> Row:
    if variant in BASELINES:
        return tested(BASELINES[variant]) | {
            "precision": "float64",
            "hardware": hardware(torch.device("cpu")),
        }
    if variant == "koch":
        choice = {name: settings.pop(name) for name in koch_search.RANGES}
        trained: Any = koch_search.fitted(choice, epoch=234, **settings)  # 30,000 pairs, to the nearest batch
    elif variant == "koch-small":
        trained = train_small_koch(omniglot("background"), **settings)
    else:
        trained = train_siamese(omniglot("background" if variant == "siamese" else "minimal"), **settings)
    extra = {"train_seconds": round(trained.seconds, 2)}
    if variant in ("koch", "koch-small"):
        extra["verification"] = trained.model.verify(omniglot("test").by(WRITERS["test"]))
    return tested(trained.model.similarity) | extra | curves(trained.history)


def ablate(dataset: str, variant: str, **settings: Any) -> Row:
    trained: Any = train_siamese(omniglot("background"), **ABLATIONS[variant], **settings)
    return {"accuracy": share(trained.model.similarity, draw_trials(omniglot("validation")))}


def finals() -> list[Row]:
    koch = best("koch-search", list(koch_search.RANGES))
    rows = runs(variant=BASELINES, seed=[0])
    rows += runs(variant=["siamese"], seed=range(3), steps=[5000])
    rows += runs(variant=["siamese-minimal"], seed=range(3), steps=[3000])
    rows += [row | koch for row in runs(variant=["koch"], seed=[0], steps=[40 * 234])]
    rows += runs(variant=["koch-small"], seed=range(3), steps=[12_000])
    return rows


PLANS = {
    "one-shot": Plan(finals, run),
    "one-shot-ablation": Plan(
        lambda: runs(variant=CHANGES, lr=(1e-3, 4e-3), seed=range(3), steps=[1000]), ablate
    ),
}
