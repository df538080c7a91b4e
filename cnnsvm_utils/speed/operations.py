"""Operations that compute what torch's own do, in less time on a CPU.

Each takes the arguments of the function that it replaces, and calls that function wherever it would not be
faster. The limits come from timings with AVX2 and with AVX-512.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from .fourier import fourier_conv2d
from .fourier2d import fourier_conv2d_both_axes
from .sparse import SparseBackward


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    """`F.conv2d`, in the Fourier domain where the saving is larger than the cost of the transforms."""
    ordinary = input.ndim == weight.ndim == 4 and _both(stride) == _both(dilation) == groups == 1
    zeros = _both(padding)
    if not ordinary or zeros is None or not _allows_fourier(input, weight, zeros):
        return F.conv2d(input, weight, bias, stride, padding, dilation, groups)
    if _suits_both_axes(input, weight, zeros):
        output = fourier_conv2d_both_axes(input, weight, bias, zeros)
    elif _suits_one_axis(input, weight):
        output = fourier_conv2d(input, weight, bias, zeros)
    else:
        return F.conv2d(input, weight, bias, padding=zeros)
    if _is_channels_last(input) or _is_channels_last(weight):
        return output
    return output.contiguous()  # as torch's would be, so that the model can still use `view`


def _allows_fourier(input: Tensor, weight: Tensor, padding: int) -> bool:
    """Whether the filters fit the maps, and there are enough of both to share the transforms."""
    _, channels, height, width = input.shape
    filters, filter_channels, filter_height, filter_width = weight.shape
    fits = channels == filter_channels and filter_height <= height and filter_width <= width
    large_layer = channels >= 32 and filters >= 64
    return fits and padding < min(weight.shape[2:]) and large_layer and _suits_onednn(input, weight)


def _suits_both_axes(input: Tensor, weight: Tensor, padding: int) -> bool:
    """For small maps with AVX2. Small filters gain only in the backward pass, and in a larger batch."""
    count, channels, height, width = input.shape
    filters, side = len(weight), min(weight.shape[2:])
    training = torch.is_grad_enabled() and input.requires_grad and weight.requires_grad
    if side >= 5:
        output_side = min(height, width) + 2 * padding - side + 1
        enough_work = output_side >= 8 and count >= channels // (4 if training else 1)
    else:
        enough_work = side >= 3 and training and channels >= 64 and count >= max(32, 4096 // channels)
    products = 3 * math.ceil((height + padding) / 2) * (width + padding)
    largest_array = products * max(count * channels, count * filters, channels * filters)
    small = max(height, width) <= 24 and largest_array <= 2**23  # above 32 MB, allocating is slow
    return enough_work and small and _has_only_avx2()


def _suits_one_axis(input: Tensor, weight: Tensor) -> bool:
    count, channels, height, width = input.shape
    # All the rows share the filters' transform. With AVX2 the direct method is slower, so fewer are enough.
    least_rows = min(200, channels * len(weight) // 40) if _has_only_avx2() else 200
    return min(weight.shape[2:]) >= 5 and 12 <= width <= 48 and count * height >= least_rows


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`. In a large layer on a CPU, the backward pass leaves out the zeros of the gradient."""
    large = weight.ndim == input.ndim == 2 and weight.numel() >= 10**6 and len(input) >= 32
    if not (large and torch.is_grad_enabled() and _is_on_x86(weight)):
        return _dense_linear(input, weight, bias)
    output = SparseBackward.apply(_dense_linear(input, weight, None), input, weight)
    return output if bias is None else output.add_(bias)


def _dense_linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`F.linear` as a 1×1 convolution, which oneDNN computes. torch's usual library is slow on AMD's CPUs."""
    least_weights = 10**6 if _has_only_avx2() else 10**5
    large = weight.ndim == 2 and weight.numel() >= least_weights and input.numel() * len(weight) >= 10**7
    if not (large and _suits_onednn(input, weight) and input.shape[-1] == weight.shape[1]):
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
    """`F.max_pool2d`. With no backward pass to come, a 2×2 pool need not note where each maximum was."""
    halves = _both(kernel_size) == _both(stride or kernel_size) == 2
    ordinary = _both(padding) == 0 and _both(dilation) == 1 and not ceil_mode and not return_indices
    maps = input.is_cpu and input.ndim == 4 and min(input.shape[2:]) >= 2
    if not (halves and ordinary and maps) or input.requires_grad:
        return F.max_pool2d(input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)
    rows = torch.maximum(input[:, :, :-1:2], input[:, :, 1::2])
    return torch.maximum(rows[:, :, :, :-1:2], rows[:, :, :, 1::2])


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


def _suits_onednn(input: Tensor, weight: Tensor) -> bool:
    """Whether this is float32 arithmetic on an x86 CPU. In bfloat16 torch's own operations are faster."""
    in_float32 = _is_on_x86(input) and _is_on_x86(weight) and not torch.is_autocast_enabled("cpu")
    return in_float32 and torch.backends.mkldnn.is_available()


def _is_on_x86(tensor: Tensor) -> bool:
    """Whether this is an ordinary float32 tensor on an x86 CPU."""
    ordinary = tensor.is_cpu and tensor.dtype == torch.float32 and tensor.layout == torch.strided
    return ordinary and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def _has_only_avx2() -> bool:
    return torch.backends.cpu.get_cpu_capability() == "AVX2"


def _both(setting: Any) -> int | None:
    """A setting's one value for the height and the width, or None if it has no such value."""
    if isinstance(setting, int):
        return setting
    if isinstance(setting, tuple | list) and len(set(setting)) == 1:
        return int(setting[0])
    return None


def _is_channels_last(tensor: Tensor) -> bool:
    """Whether the channels are innermost. The tensor may be a slice, with gaps in its memory."""
    return tensor.stride(1) == 1
