"""Endless shuffled batches, cut from data that already sits on the device."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ..devices import Device, pick_device
from .arrays import as_inputs, as_pixels, as_tensor
from .splits import Split

type Batch = tuple[Tensor, Tensor]


def batches(
    data: Split | Batch, size: int = 128, seed: int = 0, device: Device = "auto", balanced: bool = False
) -> Iterator[Batch]:
    """Batches of (inputs, labels) from a split or a pair of arrays, reshuffled every epoch.

    Every batch is full: one that straddles two epochs takes from both. With `balanced`, examples are
    drawn with replacement so that every class is equally likely.
    """
    if isinstance(data, Split):
        inputs, labels = data.images, data.labels
    elif isinstance(data, tuple | list) and len(data) == 2:
        inputs, labels = as_inputs(data[0]), as_tensor(data[1])
    else:
        raise TypeError(f"Pass a split such as data.train, or (inputs, labels), not a {type(data).__name__}.")
    if len(inputs) != len(labels) or len(labels) == 0 or size < 1:
        raise ValueError(
            f"Cannot cut batches of {size} from {len(inputs)} inputs and {len(labels)} labels. "
            "Give one label for each input, and at least one of each."
        )
    device = pick_device(device)
    generator = torch.Generator().manual_seed(seed)  # on the CPU, so that every device sees one order
    chances = 1 / labels.bincount()[labels].cpu() if balanced else None
    inputs, labels = inputs.to(device), labels.to(device)

    def epoch() -> Tensor:
        if chances is None:
            return torch.randperm(len(labels), generator=generator)
        return torch.multinomial(chances, len(labels), replacement=True, generator=generator)

    def stream() -> Iterator[Batch]:
        queue = torch.empty(0, dtype=torch.long, device=device)
        while True:
            while len(queue) < size:
                queue = torch.cat([queue, epoch().to(device)])
            rows, queue = queue[:size], queue[size:]
            yield as_pixels(inputs.index_select(0, rows)), labels.index_select(0, rows)

    return stream()
