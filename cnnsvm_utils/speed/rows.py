"""A backward pass for the support vectors alone. Chapter 10 explains it.

An example that is beyond every margin has a hinge gradient of exactly zero. If the layers treat each row of
a batch by itself, that row adds nothing to the gradient of any weight, and can be left out.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from ..models import Residual, Standardise

# Layers that give a row the same output every time, whatever the other rows: no batch norm, and no dropout.
# A fully connected layer is left to sparse.py, which needs no second forward pass.
REPEATABLE = (nn.Conv2d, nn.MaxPool2d, nn.ReLU, nn.Flatten, nn.Sequential, Residual, Standardise)
MOST_ACTIVE = 0.5  # above this share of active rows, a second forward pass costs more than skipping saves
ROUND_TO = 4  # rows. oneDNN prepares new code for every size of batch, so there should be few sizes.


def is_repeatable(layer: nn.Module) -> bool:
    """Whether running `layer` again on some of its rows repeats their output, and does nothing else."""
    for part in layer.modules():
        if type(part) not in REPEATABLE or has_hooks(part) or "forward" in vars(part):
            return False
        if isinstance(part, nn.Flatten) and part.start_dim != 1:
            return False
    return True


def has_hooks(layer: nn.Module) -> bool:
    """Whether anything watches this module's passes. torch has no public way to ask."""
    forward = layer._forward_pre_hooks or layer._forward_hooks
    backward = layer._backward_pre_hooks or layer._backward_hooks
    return bool(forward or backward)


def active_rows(gradient: Tensor) -> Tensor:
    """For each row, whether any of its gradient is not zero."""
    return gradient.flatten(1).abs().amax(1) != 0


class RowSkipper:
    """Runs repeatable layers, and skips the inactive rows in the backward pass if the last batch had many."""

    def __init__(self) -> None:
        self.active_share = 1.0

    def __call__(self, layers: Callable[[Tensor], Tensor], x: Tensor, parameters: list[Tensor]) -> Tensor:
        if self.active_share > MOST_ACTIVE:
            output = layers(x)
        else:
            output = _BackwardForActiveRows.apply(layers, x, *parameters)
        output.register_hook(self._note_share)
        return output

    def _note_share(self, gradient: Tensor) -> None:
        self.active_share = int(active_rows(gradient).sum()) / len(gradient)


class _BackwardForActiveRows(torch.autograd.Function):
    """The forward pass records nothing. The backward pass repeats it for the active rows alone."""

    @staticmethod
    @torch.amp.custom_fwd(device_type="cpu")  # so that both passes have the same precision
    def forward(ctx: Any, layers: Callable[[Tensor], Tensor], x: Tensor, *parameters: Tensor) -> Tensor:
        ctx.layers, ctx.parameters = layers, parameters
        ctx.save_for_backward(x, *parameters)  # torch then checks that they do not change in between
        return layers(x).clone()  # a view would not allow the next layer to work in place

    @staticmethod
    @once_differentiable
    @torch.amp.custom_bwd(device_type="cpu")
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        x = ctx.saved_tensors[0]
        active = active_rows(gradient)
        count = ROUND_TO * max(1, math.ceil(int(active.sum()) / ROUND_TO))
        rows = active.argsort(descending=True, stable=True)[:count]  # any inactive rows among them add zero
        with torch.enable_grad():
            output = ctx.layers(x[rows])
        with torch.autocast("cpu", enabled=False):
            gradients = torch.autograd.grad(output, ctx.parameters, gradient[rows])
        return (None, None) + gradients
