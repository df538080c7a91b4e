"""The convolution of fourier.py with both axes transformed, which leaves one matrix product a frequency.

The first transform runs down the columns. It uses the frequencies ½, 1½, 2½ and so on, because these all have
a complex conjugate, which need not be computed. They change the sign of whatever passes from one end of the
ring to the other, but here that is only zeros. The second transform runs across the rows of the result.
"""

import math
from functools import cache

import torch
from torch import Tensor

from .fourier import FROM_PRODUCTS, TO_FACTORS, parts, transform, waves


def fourier_conv2d_both_axes(x: Tensor, weight: Tensor, bias: Tensor | None, padding: int) -> Tensor:
    """`F.conv2d` with a stride of 1 and less padding than the filter's side. The result is channels-last."""
    height, width = x.shape[2:]
    filter_height, filter_width = weight.shape[2:]
    down, filter_down, inverse_down = _down(height, filter_height, padding, x.dtype)
    across, filter_across, inverse_across = _across(width, filter_width, padding, x.dtype)

    spectra = _spectra(down, across, x.permute(2, 3, 0, 1))  # product, image, channel
    filter_spectra = _spectra(filter_down, filter_across, weight.permute(2, 3, 1, 0))
    multiplied = spectra @ filter_spectra  # product, image, filter

    rows = transform(inverse_across, multiplied.view(len(down) // 2, len(across), -1))
    maps = inverse_down @ rows.view(len(down), -1)
    maps = maps.view(len(maps), -1, len(x), len(weight)).permute(2, 3, 0, 1)
    maps = maps.contiguous(memory_format=torch.channels_last)
    return maps if bias is None else maps.add_(bias[:, None, None])


def _spectra(down: Tensor, across: Tensor, maps: Tensor) -> Tensor:
    """Transform the first two axes of `maps` into one, which has three factors for each frequency."""
    height, width, *others = maps.shape
    rows = down @ maps.reshape(height, -1)  # a row of real parts, a row of imaginary parts, and so on
    return transform(across, rows.view(len(down) // 2, 2 * width, -1)).view(-1, *others)


@cache
@torch.inference_mode(False)  # a cached matrix may later be used in training
def _down(height: int, taps: int, padding: int, dtype: torch.dtype) -> list[Tensor]:
    """For a real column: its transform, the filter's, and the inverse."""
    count = math.ceil((height + padding) / 2)
    matrices = waves(torch.arange(count) + 0.5, 2 * count, height, taps, padding)
    pixels, shifts, outputs = (parts(wave).flatten(0, 1) for wave in matrices)
    return [matrix.to(dtype).contiguous() for matrix in (pixels, shifts, outputs.T / count)]


@cache
@torch.inference_mode(False)
def _across(width: int, taps: int, padding: int, dtype: torch.dtype) -> list[Tensor]:
    """The same for a complex row, stored as its real parts and then its imaginary parts."""
    size = width + padding
    matrices = waves(torch.arange(size), size, width, taps, padding)
    pixels, shifts, outputs = (parts(torch.cat([wave, 1j * wave], 1)) for wave in matrices)
    of_row = (TO_FACTORS @ pixels).flatten(0, 1)
    of_filter = (TO_FACTORS @ shifts).flatten(0, 1)
    inverse = (FROM_PRODUCTS.T @ outputs).flatten(0, 1).T / size
    return [matrix.to(dtype).contiguous() for matrix in (of_row, of_filter, inverse)]
