"""How the small Koch network differs from our full-size run: each difference undone in turn."""

from typing import Any

from ..oneshot.koch import WRITERS
from ..oneshot.small_koch import train_small_koch
from ..oneshot.tasks import draw_trials
from .one_shot import omniglot, runs, share
from .records import best
from .runner import Plan, Row
from .summary import curves


def slow_decay(done: float) -> float:
    """The full-size run's schedule: 40 epochs, each with a rate 1% below the one before."""
    return 0.99 ** int(40 * done)


def changes() -> dict[str, Row]:
    found = best("koch-search", ["conv_lr", "dense_lr", "head_lr", "momentum"])
    searched = {"momentum": found.pop("momentum"), "rates": list(found.values())}
    return {
        "no change": {},
        "published initialisation": {"he": False},
        "searched rates": searched,
        "published initialisation, searched rates": {"he": False} | searched,
        "slow decay": {"schedule": slow_decay},
        "30,000 pairs by 12 writers": {"pairs": 30_000, "writers": WRITERS["background"]},
    }


def run(dataset: str, variant: str, **settings: Any) -> Row:
    chosen = changes()[variant]
    known = omniglot("background").by(chosen.pop("writers", slice(None)))
    trained: Any = train_small_koch(known, **chosen, **settings)
    reached = share(trained.model.similarity, draw_trials(omniglot("validation")))
    return {"accuracy": reached} | curves(trained.history)


PLANS = {"koch-ablation": Plan(lambda: runs(seed=range(2), variant=changes(), steps=[2000]), run)}
