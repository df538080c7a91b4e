"""Operations that compute what torch's own do, in less time on a CPU.

Each takes the arguments of the function that it replaces, and calls that function wherever it would not be
faster. The limits come from timings on AMD and Intel CPUs, with AVX2 and with AVX-512.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from .conditions import both, has_slow_products, is_on_x86, suits_onednn
from .convolution import conv2d
from .sparse import SparseBackward


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`. In a large layer on a CPU, the backward pass leaves out the zeros of the gradient."""
    large = weight.ndim == input.ndim == 2 and weight.numel() >= 10**6 and len(input) >= 32
    if not (large and torch.is_grad_enabled() and is_on_x86(weight)):
        return _dense_linear(input, weight, bias)
    output = SparseBackward.apply(_dense_linear(input, weight, None), input, weight)
    return output if bias is None else output.add_(bias)


def _dense_linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`F.linear` as a 1×1 convolution, which oneDNN computes. torch's usual library is slow on AMD's CPUs."""
    least_weights = 10**5 if has_slow_products() else 10**6
    large = weight.ndim == 2 and weight.numel() >= least_weights and input.numel() * len(weight) >= 10**7
    if not (large and suits_onednn(input, weight) and input.shape[-1] == weight.shape[1]):
        return F.linear(input, weight, bias)
    rows = input.reshape(-1, input.shape[-1])
    if len(rows) >= len(weight):  # oneDNN copies the filters, so they should be the smaller matrix
        output = _times_transpose(rows, weight)
    else:
        output = _times_transpose(weight, rows).T.contiguous()
    if bias is not None:
        output += bias
    return output.view(*input.shape[:-1], len(weight))


def _times_transpose(pixels: Tensor, filters: Tensor) -> Tensor:
    """`pixels @ filters.T`: the rows of the first are the pixels of a channels-last image of height 1."""
    image = pixels.contiguous()[None, None].permute(0, 3, 1, 2)
    # On one thread, torch uses oneDNN for a 1×1 filter only if it is dilated, which changes nothing else.
    dilation = 2 if torch.get_num_threads() == 1 else 1
    output = F.conv2d(image, filters.contiguous()[:, :, None, None], dilation=dilation)
    return output.permute(0, 2, 3, 1).reshape(len(pixels), len(filters))


def max_pool2d(
    input: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: Any = False,
) -> Tensor:
    """`F.max_pool2d`. With no backward pass to come, it need not note where each maximum was."""
    settings = (kernel_size, stride, padding, dilation, ceil_mode, return_indices)
    maps = input.is_cpu and input.ndim == 4 and min(input.shape[2:]) >= 2
    if not maps or input.requires_grad or return_indices:
        return F.max_pool2d(input, *settings)
    halves = both(kernel_size) == both(stride or kernel_size) == 2
    if halves and both(padding) == 0 and both(dilation) == 1 and not ceil_mode:
        rows = torch.maximum(input[:, :, :-1:2], input[:, :, 1::2])
        return torch.maximum(rows[:, :, :, :-1:2], rows[:, :, :, 1::2])
    if input.is_contiguous() and input.shape[1] >= 16:  # torch pools channels-last maps much faster
        return F.max_pool2d(input.contiguous(memory_format=torch.channels_last), *settings).contiguous()
    return F.max_pool2d(input, *settings)


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`F.dropout`. A CPU draws random numbers one by one, so at a rate of 0.5 a draw decides eight units."""
    if not (training and p == 0.5 and input.is_cpu and input.numel() % 8 == 0) or inplace:
        return F.dropout(input, p, training, inplace)
    random_bytes = torch.empty(input.numel() // 8, dtype=torch.int64).random_().view(torch.uint8)
    return input * (random_bytes.view(input.shape) & 2)  # 0 or 2: dropped, or kept and scaled by 1 / 0.5


REPLACEMENTS: dict[Any, Callable[..., Tensor]] = {
    F.conv2d: conv2d,
    F.linear: linear,
    F.max_pool2d: max_pool2d,
    F.dropout: dropout,
}


class FasterOperations(TorchFunctionMode):
    """A `with` block in which this file's operations replace torch's, in any model and on this thread."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if not types or types == (Tensor,):  # a subclass of Tensor has operations of its own
            function = REPLACEMENTS.get(function, function)
        return function(*args, **(kwargs or {}))
