"""A convolution with fewer multiplications, by the convolution theorem. Chapter 10 derives it.

Each row of the maps and of the filters goes through a discrete Fourier transform. Along a row, the
convolution is then one complex product for each frequency, and Gauss's method makes that from three real
products. Down the columns it stays an ordinary convolution, which oneDNN computes at full speed.
"""

import math
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor


@cache
@torch.inference_mode(False)  # a cached matrix may later be used in training
def transforms(width: int, taps: int, padding: int, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
    """Three matrices, such that `inverse @ ((of_row @ row) * (of_filter @ filter))` convolves one row."""
    size = width + padding  # the convolution is circular, so both ends of a row share one run of zeros
    pixels = torch.arange(width, dtype=torch.float64)
    shifts = padding - torch.arange(taps, dtype=torch.float64)
    outputs = torch.arange(width + 2 * padding - taps + 1, dtype=torch.float64)
    of_row, of_filter, inverse = [], [], []
    for frequency in range(size // 2 + 1):  # the higher frequencies are the complex conjugates of these
        angle = -2 * math.pi * frequency / size
        a, b = torch.cos(angle * pixels), torch.sin(angle * pixels)
        c, d = torch.cos(angle * shifts), torch.sin(angle * shifts)
        real, imaginary = torch.cos(angle * outputs) / size, torch.sin(angle * outputs) / size
        if frequency == 0 or 2 * frequency == size:  # these have no imaginary part
            of_row.append(a)
            of_filter.append(c)
            inverse.append(real)
        else:  # (a + bi)(c + di) = (ac − bd) + ((a + b)(c + d) − ac − bd)i. The conjugate doubles it.
            of_row += [a, b, a + b]
            of_filter += [c, d, c + d]
            inverse += [2 * (real - imaginary), -2 * (real + imaginary), 2 * imaginary]
    return torch.stack(of_row).to(dtype), torch.stack(of_filter).to(dtype), torch.stack(inverse, 1).to(dtype)


def fourier_conv2d(x: Tensor, weight: Tensor, bias: Tensor | None, padding: int) -> Tensor:
    """`F.conv2d` with a stride of 1 and less padding than the filter's side. The result is channels-last."""
    count, channels, height, width = x.shape
    filters, _, filter_height, filter_width = weight.shape
    of_row, of_filter, inverse = transforms(width, filter_width, padding, x.dtype)
    products = len(of_row)

    rows = x.permute(0, 2, 3, 1).reshape(count * height, width, channels)
    spectra = transform(of_row, rows).view(count, 1, height, products * channels)
    filter_spectra = of_filter @ weight.permute(3, 0, 2, 1).reshape(filter_width, -1)
    filter_spectra = filter_spectra.view(products * filters, 1, filter_height, channels)

    # Each product is one group of a grouped convolution, down the columns and over the channels.
    multiplied = F.conv2d(
        spectra.permute(0, 3, 1, 2), filter_spectra.permute(0, 3, 1, 2), padding=(0, padding), groups=products
    )

    rows = transform(inverse, multiplied.permute(0, 2, 3, 1).reshape(-1, products, filters))
    if bias is not None:
        rows += bias
    return rows.view(count, -1, len(inverse), filters).permute(0, 3, 1, 2)


def transform(matrix: Tensor, rows: Tensor) -> Tensor:
    """`matrix @ rows`, which would first copy all the rows into another order."""
    return torch.bmm(matrix.expand(len(rows), -1, -1), rows)
