"""The book's classifiers. Each takes pixels between 0 and 1 and ends in a linear layer named `output`."""

import math
from collections import OrderedDict
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn

from .support.errors import require_type

Shape = Sequence[int]


def named(**layers: nn.Module) -> nn.Sequential:
    """Layers in order, each reachable by its name or by a slice."""
    return nn.Sequential(OrderedDict(layers))


def count_parameters(model: nn.Module, trainable: bool = False) -> int:
    """How many numbers the model holds as parameters; with `trainable`, only those that take a gradient."""
    require_type(model, nn.Module, "For a run, pass run.model.")
    return sum(p.numel() for p in model.parameters() if p.requires_grad or not trainable)


def _check_shape(shape: Shape, least_side: int) -> None:
    if not isinstance(shape, Sequence) or len(shape) != 3 or min(shape[1:]) < least_side:
        raise ValueError(
            f"This network needs the shape (channels, height, width), with sides of at least {least_side} "
            f"pixels, not {shape}."
        )


class Standardise(nn.Module):
    """(pixels − mean) / std, with one value for all channels or one for each."""

    mean: Tensor
    std: Tensor

    def __init__(self, mean: float | Sequence[float], std: float | Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean).view(-1, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(-1, 1, 1))

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels - self.mean) / self.std


def paper_network(shape: Shape = (1, 28, 28), classes: int = 10) -> nn.Sequential:
    """The network of Agarap's released code, with its initialisation.

    His code pools after each ReLU. Pooling first is the same function, on a quarter of the values.
    """
    _check_shape(shape, least_side=4)
    channels, height, width = shape
    model = named(
        conv1=nn.Conv2d(channels, 32, 5, padding=2),
        pool1=nn.MaxPool2d(2),
        relu1=nn.ReLU(),
        conv2=nn.Conv2d(32, 64, 5, padding=2),
        pool2=nn.MaxPool2d(2),
        relu2=nn.ReLU(),
        flatten=nn.Flatten(),
        dense=nn.Linear(64 * (height // 4) * (width // 4), 1024),
        relu3=nn.ReLU(),
        dropout=nn.Dropout(0.5),
        output=nn.Linear(1024, classes),
    )
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            nn.init.constant_(parameter, 0.1)
        else:
            _fill_truncated_normal(parameter, std=0.1)
    return model


@torch.no_grad()
def _fill_truncated_normal(weights: Tensor, std: float) -> None:
    """Normal values within two standard deviations, as TensorFlow draws them.

    `nn.init.trunc_normal_` is much slower, and its values for a seed depend on the version of torch.
    """
    inside = math.erf(2 / math.sqrt(2))  # the share of a normal distribution that is kept
    weights.uniform_(-inside, inside).erfinv_().mul_(std * math.sqrt(2)).clamp_(-2 * std, 2 * std)


def literal_network(shape: Shape = (1, 28, 28), classes: int = 10) -> nn.Sequential:
    """Agarap's layer list, read literally: no padding, pooling with stride 1, no ReLU after `dense`."""
    _check_shape(shape, least_side=11)
    channels, height, width = shape
    dense = nn.Linear(64 * (height - 10) * (width - 10), 1024)
    output = nn.Linear(1024, classes)
    nn.init.xavier_uniform_(dense.weight)
    nn.init.xavier_uniform_(output.weight)
    return named(
        standardise=Standardise(0.5, 0.5),
        conv1=nn.Conv2d(channels, 32, 5),
        relu1=nn.ReLU(),
        pool1=nn.MaxPool2d(2, stride=1),
        conv2=nn.Conv2d(32, 64, 5),
        relu2=nn.ReLU(),
        pool2=nn.MaxPool2d(2, stride=1),
        flatten=nn.Flatten(),
        dense=dense,
        dropout=nn.Dropout(0.5),
        output=output,
    )


def conv_block(inputs: int, outputs: int, pool: bool = False, norm: bool = True) -> nn.Sequential:
    """A 3×3 convolution, then 2×2 max-pooling if asked, batch norm and ReLU."""
    block = nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1, bias=not norm))
    if pool:
        block.append(nn.MaxPool2d(2))
    if norm:
        block.append(nn.BatchNorm2d(outputs))
    block.append(nn.ReLU(inplace=True))
    return block


class Residual(nn.Sequential):
    """Adds what its layers compute to their input."""

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class GlobalMaxPool(nn.Module):
    """Each channel's largest value anywhere in the image, scaled down so that the first scores are small."""

    def forward(self, x: Tensor) -> Tensor:
        return x.amax((2, 3)) / 8


def strong_network(shape: Shape = (1, 28, 28), classes: int = 10, norm: bool = True) -> nn.Sequential:
    """Eight 3×3 convolutions with batch norm and shortcuts, and no hidden dense layer."""
    _check_shape(shape, least_side=8)
    block = partial(conv_block, norm=norm)
    return named(
        standardise=Standardise(0.45, 0.25),
        stem=block(shape[0], 32),
        stage1=nn.Sequential(block(32, 64, pool=True), Residual(block(64, 64), block(64, 64))),
        stage2=nn.Sequential(block(64, 128, pool=True), Residual(block(128, 128))),
        stage3=nn.Sequential(block(128, 256, pool=True), Residual(block(256, 256))),
        pool=GlobalMaxPool(),
        output=nn.Linear(256, classes),
    )


def gabor_filters() -> Tensor:
    """32 filters of 6×6 for edges and lines: waves in 8 directions and 4 phases, which fade at the sides."""
    x = torch.arange(6) - 2.5
    y = x[:, None]
    window = torch.exp(-(x**2 + y**2) / 8)
    filters = []
    for phase in torch.arange(4) * torch.pi / 2:
        for angle in torch.arange(8) * torch.pi / 8:
            wave = window * torch.sin(1.4 * (x * angle.cos() + y * angle.sin()) + phase)
            wave -= wave.mean()
            filters.append(wave / wave.norm())
    return torch.stack(filters)[:, None]


def sprint_network(shape: Shape = (1, 28, 28), classes: int = 10, gabor: bool = False) -> nn.Sequential:
    """Built for seconds to 99% on MNIST: it shrinks the image at once, and starts from small weights.

    `gabor` gives the `sprint` recipe's initial weights, in which the first layer detects edges and lines.
    """
    _check_shape(shape, least_side=12)
    channels, height, width = shape
    model = named(
        standardise=Standardise(0.13, 0.31),
        conv1=nn.Sequential(nn.Conv2d(channels, 32, 6, stride=2), nn.MaxPool2d(2), nn.ReLU()),
        conv2=conv_block(32, 64, pool=True),
        flatten=nn.Flatten(),
        dense=nn.Linear(64 * ((height - 4) // 8) * ((width - 4) // 8), 256, bias=False),
        norm=nn.BatchNorm1d(256),
        relu=nn.ReLU(),
        output=nn.Linear(256, classes),
    )
    for name, parameter in model.named_parameters():
        if name == "output.bias":
            nn.init.constant_(parameter, -0.8)  # the best constant score for one-vs-rest among ten classes
        elif name == "output.weight":
            nn.init.zeros_(parameter)
        elif parameter.ndim > 1:
            parameter.data *= 0.3
    if gabor:
        first = model.get_parameter("conv1.0.weight")  # its random part lets it learn colours
        first.data = 0.4 * (first.data + gabor_filters() / channels)
        nn.init.zeros_(model.get_parameter("conv1.0.bias"))
        nn.init.constant_(model.get_parameter("norm.weight"), 0.5)
    return model
