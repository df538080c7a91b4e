"""Choose the fastest way to compute a convolution. The limits come from timings on AMD and Intel CPUs."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .conditions import both, has_only_avx2, has_slow_products, is_amd, is_channels_last, suits_onednn
from .fourier import fourier_conv2d
from .fourier2d import fourier_conv2d_both_axes
from .patches import patch_conv2d
from .winograd import TILE, winograd_conv2d


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    """`F.conv2d`, by patches or by Fourier's or Winograd's method where one of them is faster."""
    step, zeros = both(stride), both(padding)
    ordinary = input.ndim == weight.ndim == 4 and both(dilation) == groups == 1
    if not ordinary or step is None or zeros is None:
        return F.conv2d(input, weight, bias, stride, padding, dilation, groups)
    if _suits_patches(input, weight, step, zeros):
        return patch_conv2d(input, weight, bias, step, zeros)
    if step != 1 or not _allows_transforms(input, weight, zeros):
        return F.conv2d(input, weight, bias, step, zeros)
    suits_winograd = _suits_winograd(input, weight, zeros)
    prefers_winograd = suits_winograd and _tiling(input, zeros)[1] == 1  # with full tiles it is the faster
    if _suits_both_axes(input, weight, zeros) and not prefers_winograd:
        output = fourier_conv2d_both_axes(input, weight, bias, zeros)
    elif suits_winograd:
        output = winograd_conv2d(input, weight, bias, zeros)
    elif _suits_one_axis(input, weight):
        output = fourier_conv2d(input, weight, bias, zeros)
    else:
        return F.conv2d(input, weight, bias, padding=zeros)
    if is_channels_last(input) or is_channels_last(weight):
        return output
    return output.contiguous()  # as torch's would be, so that the model can still use `view`


def _suits_patches(input: Tensor, weight: Tensor, stride: int, padding: int) -> bool:
    """For many 3×3 filters and few outputs. It has been timed only on an Intel CPU."""
    count, channels = input.shape[:2]
    wide = weight.shape[1:] == (channels, 3, 3) and min(weight.shape[:2]) >= 256
    if not (wide and is_channels_last(weight) and suits_onednn(input, weight)) or stride < 1 or is_amd():
        return False
    height, width = _output_sides(input, 3, padding, stride)
    return min(count, height, width) >= 1 and count * height * width <= 256


def _allows_transforms(input: Tensor, weight: Tensor, padding: int) -> bool:
    """Whether the filters fit the maps, and there are enough of both to share the transforms."""
    _, channels, height, width = input.shape
    filters, filter_channels, filter_height, filter_width = weight.shape
    fits = channels == filter_channels and filter_height <= height and filter_width <= width
    large_layer = channels >= 32 and filters >= 64
    return fits and padding < min(weight.shape[2:]) and large_layer and suits_onednn(input, weight)


def _suits_both_axes(input: Tensor, weight: Tensor, padding: int) -> bool:
    """For small maps. Small filters gain only in the backward pass, and in a larger batch."""
    count, channels, height, width = input.shape
    filters, side = len(weight), min(weight.shape[2:])
    training = _needs_both_gradients(input, weight)
    if side >= 5:
        output_side = min(_output_sides(input, side, padding))
        enough_work = output_side >= 8 and count >= channels // (4 if training else 1)
    else:
        enough_work = side >= 3 and training and channels >= 64 and count >= max(32, 4096 // channels)
    products = 3 * math.ceil((height + padding) / 2) * (width + padding)
    largest_array = products * max(count * channels, count * filters, channels * filters)
    small = max(height, width) <= 24 and largest_array <= 2**23  # above 32 MB, allocating is slow
    return enough_work and small and not has_slow_products()


def _suits_winograd(input: Tensor, weight: Tensor, padding: int) -> bool:
    """For 3×3 filters, if the tiles are mostly full and many of them share the filters."""
    if torch.compiler.is_compiling():  # torch.compile cannot follow SciPy, which builds the transforms
        return False
    if weight.shape[2:] != (3, 3) or has_slow_products():
        return False
    tiles_in_map, filled = _tiling(input, padding)
    tiles, (filters, channels) = len(input) * tiles_in_map, weight.shape[:2]
    if filled < 0.7 or tiles_in_map > 32**2 or tiles * channels * filters < 2**20:
        return False
    # torch's own convolution is faster with AVX-512 than with AVX2, so there a layer must be wider to gain.
    if _needs_both_gradients(input, weight):  # the backward pass gains the most
        return tiles >= 32 and (has_only_avx2() or filled * channels * filters >= 64 * 64)
    least_filters = 64 if has_only_avx2() else 96
    return tiles >= 64 and channels >= 64 and filled * filters >= least_filters


def _tiling(input: Tensor, padding: int) -> tuple[int, float]:
    """How many of Winograd's tiles cover one output map, and the share of them that the map fills."""
    height, width = _output_sides(input, 3, padding)
    tiles = math.ceil(height / TILE) * math.ceil(width / TILE)
    return tiles, height * width / (tiles * TILE**2)


def _suits_one_axis(input: Tensor, weight: Tensor) -> bool:
    count, channels, height, width = input.shape
    # All the rows share the filters' transform. With AVX2 the direct method is slower, so fewer are enough.
    least_rows = min(200, channels * len(weight) // 40) if has_only_avx2() else 200
    return min(weight.shape[2:]) >= 5 and 12 <= width <= 48 and count * height >= least_rows


def _output_sides(input: Tensor, filter_side: int, padding: int, stride: int = 1) -> list[int]:
    return [(side + 2 * padding - filter_side) // stride + 1 for side in input.shape[2:]]


def _needs_both_gradients(input: Tensor, weight: Tensor) -> bool:
    return torch.is_grad_enabled() and input.requires_grad and weight.requires_grad
