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

# Gauss's method multiplies (a, b, a + b) by (c, d, c + d). Then (a + bi)(c + di) has the real part ac − bd,
# and the imaginary part (a + b)(c + d) − ac − bd.
TO_FACTORS = torch.tensor([[1, 0], [0, 1], [1, 1]], dtype=torch.float64, device="cpu")
FROM_PRODUCTS = torch.tensor([[1, -1, 0], [-1, -1, 1]], dtype=torch.float64, device="cpu")


def waves(frequencies: Tensor, size: int, length: int, taps: int, padding: int) -> list[Tensor]:
    """The DFT matrix of a ring of `size`, at the places of the pixels, the weights and the outputs."""
    angles = -2 * math.pi * frequencies.double()[:, None] / size
    places = torch.arange(length), padding - torch.arange(taps), torch.arange(length + 2 * padding - taps + 1)
    return [torch.exp(1j * angles * place) for place in places]


def parts(rows: Tensor) -> Tensor:
    """Each complex row as two real ones: its real parts and its imaginary parts."""
    return torch.stack([rows.real, rows.imag], 1)


@cache
@torch.inference_mode(False)  # a cached matrix may later be used in training
def transforms(width: int, taps: int, padding: int, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
    """Three matrices, such that `inverse @ ((of_row @ row) * (of_filter @ filter))` convolves one row."""
    size = width + padding  # the convolution is circular, so both ends of a row share one run of zeros
    frequencies = torch.arange(size // 2 + 1)  # the higher frequencies are the complex conjugates of these
    pixels, shifts, outputs = map(parts, waves(frequencies, size, width, taps, padding))
    of_row, of_filter, inverse = [], [], []
    for frequency in frequencies:
        if frequency == 0 or 2 * frequency == size:  # these have no imaginary part
            of_row.append(pixels[frequency, 0])
            of_filter.append(shifts[frequency, 0])
            inverse.append(outputs[frequency, 0] / size)
        else:
            of_row.extend(TO_FACTORS @ pixels[frequency])
            of_filter.extend(TO_FACTORS @ shifts[frequency])
            inverse.extend(2 * FROM_PRODUCTS.T @ outputs[frequency] / size)  # the conjugate doubles it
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
