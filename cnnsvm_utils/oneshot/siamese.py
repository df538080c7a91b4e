"""Twins with a weighted L1 head, and the quick way to train them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn

from ..data.arrays import as_tensor
from ..devices import Device, pick_device
from ..evaluation import scores
from ..models import Residual, conv_block
from ..recipes import Run, timed_run
from ..speed.layers import speed_up
from ..support.errors import require_known
from ..training import adam, one_cycle, train
from .drawings import centre, check_bright_ink, redraw, resize
from .omniglot import SIDE, Characters
from .pairs import PAIR_LOSSES, character_batches, pair_batches
from .tasks import draw_pairs

PREPARATIONS = (resize, centre)
FULL_SIZE = partial(resize, size=SIDE)


class Siamese(nn.Module):
    """One `twin` embeds every image. `head` turns `|h₁ − h₂|` into the logit of "the same character".

    `prepare` turns square uint8 drawings of any size into what the twin was trained on. If it is
    `partial(cs.centre, size=...)` or `partial(cs.resize, size=...)`, it is saved and loaded with the weights.
    """

    def __init__(
        self,
        twin: nn.Module,
        features: int,
        all_pairs: bool = False,
        prepare: Callable[[Tensor], Tensor] = FULL_SIZE,
    ) -> None:
        super().__init__()
        self.twin = twin
        self.head = nn.Linear(features, 1)
        self.all_pairs = all_pairs
        self.prepare = prepare
        self.register_load_state_dict_pre_hook(_allow_weights_alone)

    def get_extra_state(self) -> Tensor:
        """The preparation for `state_dict`: its place in `PREPARATIONS` and its size, or nothing."""
        prepare = self.prepare
        if isinstance(prepare, partial) and prepare.func in PREPARATIONS and "size" in prepare.keywords:
            return torch.tensor([PREPARATIONS.index(prepare.func), prepare.keywords["size"]])
        return torch.zeros(0, dtype=torch.long)

    def set_extra_state(self, state: Tensor) -> None:
        if len(state):
            place, size = state.tolist()
            self.prepare = partial(PREPARATIONS[place], size=size)

    def compare(self, first: Tensor, second: Tensor) -> Tensor:
        return self.head((first - second).abs()).squeeze(-1)

    def forward(self, pixels: Tensor) -> Tensor:
        """The logits of images 0 and 1, 2 and 3, and so on; with `all_pairs`, the matrix of every pair."""
        h = self.twin(pixels)
        return self.compare(h[:, None], h) if self.all_pairs else self.compare(h[::2], h[1::2])

    def embed(self, images: Tensor) -> Tensor:
        """The features of drawings (uint8, N × 1 × side × side, ink bright), on the model's device."""
        images = as_tensor(images).cpu()
        if images.dtype != torch.uint8 or images.shape[1:] != (1, images.shape[-1], images.shape[-1]):
            raise ValueError(
                f"Give uint8 drawings shaped (N, 1, side, side), not {images.dtype} {tuple(images.shape)}."
            )
        check_bright_ink(images)
        return scores(self.twin, self.prepare(images)).to(self.head.weight.device)

    @torch.no_grad()
    def similarity(self, queries: Tensor, support: Tensor) -> Tensor:
        """The logit of every query (rows) against every support image (columns), on the CPU."""
        known = self.embed(support)
        return torch.cat([self.compare(rows[:, None], known) for rows in self.embed(queries).split(64)]).cpu()

    @torch.no_grad()
    def verify(self, characters: Characters, count: int = 10_000) -> float:
        """The accuracy of "same if the logit is positive" on balanced pairs within alphabets."""
        pairs, same = draw_pairs(characters, count)
        h = self.embed(characters.images.flatten(0, 1)[:, None])
        logits = torch.cat([self.compare(h[some[:, 0]], h[some[:, 1]]) for some in pairs.split(1000)])
        return int(((logits.cpu() > 0) == same).sum()) / count


def _allow_weights_alone(model: Siamese, state: dict[str, Any], prefix: str, *_: Any) -> None:
    """Weights that were stored without a preparation leave the model's own in place."""
    state.setdefault(f"{prefix}_extra_state", model.get_extra_state())


class GridMaxPool(nn.AdaptiveMaxPool2d):
    """torch's layer. Apple's GPU has it only for sides that the grid divides, so others go by the CPU."""

    def forward(self, x: Tensor) -> Tensor:
        if x.is_mps and x.shape[-1] % self.output_size:  # type: ignore[operator]
            return super().forward(x.cpu()).to(x.device)
        return super().forward(x)


def small_twin(width: int = 64, norm: bool = True) -> nn.Sequential:
    """Seven 3×3 convolutions and a fully connected layer to 128 features, for images of 35 × 35 pixels."""
    block, wide = partial(conv_block, norm=norm), 2 * width
    twin = nn.Sequential(
        block(1, width // 2, pool=True),
        block(width // 2, width),
        block(width, wide, pool=True),
        Residual(block(wide, wide)),
        block(wide, wide, pool=True),
        Residual(block(wide, wide), block(wide, wide)),
        GridMaxPool(4),  # changes nothing at 35 pixels
        nn.Flatten(),
        nn.Linear(wide * 4 * 4, 128),
    )
    if norm:
        twin.append(nn.BatchNorm1d(128))
    return twin


def _initialise(model: Siamese, norm: bool) -> None:
    nn.init.constant_(model.head.weight, -0.1)  # from the start, further apart means less alike
    nn.init.constant_(model.head.bias, 10.0 if norm else 3.0)  # offsets the usual distance between two images
    if norm:
        return
    for layer in model.modules():  # without batch norm, He's initialisation keeps the signal from fading
        if isinstance(layer, nn.Conv2d) and layer.bias is not None:
            nn.init.kaiming_normal_(layer.weight)
            nn.init.zeros_(layer.bias)


def train_siamese(
    characters: Characters,
    steps: int = 5000,
    seed: int = 0,
    size: int = 35,
    norm: bool = True,
    all_pairs: bool = True,
    within: bool = True,
    turned: bool = True,
    centred: bool = True,
    loss: str = "softmax",
    width: int = 64,
    lr: float = 4e-3,
    device: Device = "auto",
    precision: str = "auto",
) -> Run:
    """Train `small_twin` on 132 images a step. The arguments from `size` to `loss` each hold one idea."""
    require_known("loss", loss, [name for name in PAIR_LOSSES if all_pairs or name != "softmax"])
    device = pick_device(device)
    prepare = partial(centre if centred else resize, size=size)

    def build() -> Siamese:
        model = Siamese(small_twin(width, norm), 128, all_pairs, prepare)
        _initialise(model, norm)
        return model

    def teach(model: Siamese) -> pd.DataFrame:
        prepared = replace(characters, images=prepare(characters.images))
        if turned:
            prepared = prepared.turned()
        if all_pairs:
            source = character_batches(prepared, within=within, seed=seed, device=device)
        else:
            source = pair_batches(prepared, draw_pairs(prepared, 66 * steps, seed, within), 66, seed, device)
        return train(
            speed_up(model, device),
            PAIR_LOSSES[loss],
            source,
            steps,
            adam(model.parameters(), lr, weight_decay=0.05),
            schedule=one_cycle,
            augment=redraw,
            metrics={},
            precision=precision,
            graph=True,
        )

    return timed_run(build, teach, "siamese", None, seed, device)
