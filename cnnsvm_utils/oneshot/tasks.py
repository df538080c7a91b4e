"""The one-shot and verification tasks."""

from collections.abc import Callable

import torch
from torch import Tensor

from ..data.arrays import as_tensor
from ..data.splits import Split
from ..evaluation import check_no_nan
from ..support.progress import progress
from .omniglot import Characters, Trials

type Similarity = Callable[[Tensor, Tensor], Tensor]  # (queries, support) → a row of scores for each query


def solve(similarity: Similarity, trials: Trials) -> Tensor:
    """Whether each trial (runs × ways) is answered correctly by picking the most similar support image."""
    similarity = getattr(similarity, "similarity", similarity)  # a Siamese network stands for its method
    picks = []
    for queries, support in progress(zip(trials.queries, trials.support), "trials", len(trials.answers)):
        scores = as_tensor(similarity(queries, support))
        if scores.shape != (len(queries), len(support)):
            raise ValueError(
                "A similarity has a row for each query and a column for each support image, not the shape "
                f"{tuple(scores.shape)}."
            )
        check_no_nan(scores)
        picks.append(scores.argmax(1).cpu())
    return torch.stack(picks) == trials.answers


def draw_trials(characters: Characters, runs: int = 100, ways: int = 20, seed: int = 0) -> Trials:
    """Runs within each alphabet in turn, with one writer's support images and another's queries."""
    generator, sizes = torch.Generator().manual_seed(seed), characters.alphabet.bincount()
    _check_two_writers(characters)
    large = (sizes >= ways).nonzero()[:, 0]
    if ways < 2 or not len(large):
        raise ValueError(f"These alphabets allow trials of 2 to {int(sizes.max())} ways, not {ways}.")
    drawn = []
    for run in range(runs):
        members = (characters.alphabet == large[run % len(large)]).nonzero()
        chosen = members[torch.randperm(len(members), generator=generator)[:ways]]
        writers = torch.randperm(characters.images.shape[1], generator=generator)[:2]
        drawn.append(characters.images[chosen, writers])
    return _shuffled(torch.stack(drawn), generator)


def digit_trials(digits: Split, runs: int = 40, seed: int = 0) -> Trials:
    """Runs with one random support image and one query from every class of a labelled split."""
    generator = torch.Generator().manual_seed(seed)
    classes = [(digits.labels == label).nonzero()[:, 0] for label in digits.labels.unique()]
    if digits.images.shape[1] != 1 or min(len(rows) for rows in classes) < 2:
        raise ValueError("Trials need grey images, and at least two of every class.")
    drawn = []
    for _ in range(runs):
        pairs = [rows[torch.randperm(len(rows), generator=generator)[:2]] for rows in classes]
        drawn.append(digits.images[torch.stack(pairs), 0])
    return _shuffled(torch.stack(drawn), generator)


def _shuffled(images: Tensor, generator: torch.Generator) -> Trials:
    """Trials from runs × ways × 2 images, with the queries in random order so that ties favour no answer."""
    answers = torch.rand(images.shape[:2], generator=generator).argsort(1)
    return Trials(images[:, :, :1], images[torch.arange(len(images))[:, None], answers, 1:], answers)


def draw_pairs(
    characters: Characters, count: int, seed: int = 0, within: bool = True
) -> tuple[Tensor, Tensor]:
    """Pairs (count × 2 places in `images.flatten(0, 1)`), and 1 for each that shows one character twice.

    Half do, and every alphabet leads equally many. The two writers always differ. With `within`, so that
    the alphabet gives nothing away, the other half stay inside one alphabet as well.
    """
    generator = torch.Generator().manual_seed(seed)
    total, writers = characters.images.shape[:2]
    _check_two_writers(characters)

    def below(limit: Tensor | int) -> Tensor:
        return torch.randint(2**31, (count,), generator=generator) % limit

    sizes, same = characters.alphabet.bincount(), torch.arange(count) % 2
    alphabet = torch.arange(count) // 2 % len(sizes)
    start, size = (sizes.cumsum(0) - sizes)[alphabet], sizes[alphabet]
    first, writer = start + below(size), below(writers)
    if within:
        other = start + (first - start + 1 + below(size - 1)) % size
    else:
        other = (first + 1 + below(total - 1)) % total
    second = torch.where(same == 1, first, other)
    second_writer = (writer + 1 + below(writers - 1)) % writers
    return torch.stack([first * writers + writer, second * writers + second_writer], 1), same


def _check_two_writers(characters: Characters) -> None:
    if characters.images.shape[1] < 2:
        raise ValueError("Comparing drawings needs at least two writers of each character.")
