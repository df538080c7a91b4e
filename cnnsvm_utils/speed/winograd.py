"""A 3×3 convolution by Winograd's method, as in Lavin and Gray (2016): 36 multiplications in place of 144.

The output is cut into tiles of 4×4 pixels, each of which depends on 6×6 pixels of the input. As in the
Fourier method, we transform the input and the filter, multiply them, and transform the result back. Each
transform of the maps is one sparse matrix for all their pixels, so it also cuts the tiles and pads the edges.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import scipy
import torch
from torch import Tensor

from .sparse_matrix import SparseMatrix

TILE = 4
# About so many values of the maps, and 3×3 kernels, are transformed at once. More would not fit in the cache.
VALUES_AT_ONCE, KERNELS_AT_ONCE = 2**20, 2**16

# The transforms along one axis. Each has a row for each of the six multiplications.
OF_INPUT = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
OF_FILTER = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
OF_OUTPUT = np.array([[1, 0, 0, 0], [1, 1, 1, 1], [1, -1, 1, -1], [1, 2, 4, 8], [1, -2, 4, -8], [0, 0, 0, 1]])


def winograd_conv2d(x: Tensor, weight: Tensor, bias: Tensor | None, padding: int) -> Tensor:
    """`F.conv2d` in float32, for 3×3 filters and a stride of 1. The result is channels-last."""
    count, channels, height, width = x.shape
    kernels, values = len(weight) * channels, count * max(channels, len(weight)) * height * width
    groups = [_transformed(filters) for filters in _divided(weight, kernels / KERNELS_AT_ONCE)]
    parts = _divided(x.permute(0, 2, 3, 1), values / VALUES_AT_ONCE)
    maps = _joined([_convolve(part, groups, padding) for part in parts], 0).permute(0, 3, 1, 2)
    return maps if bias is None else maps + bias[:, None, None]


def _transformed(filters: Tensor) -> Tensor:
    """A matrix of channels × filters for each of the 36 multiplications."""
    kernels = filters.permute(2, 3, 1, 0).reshape(9, -1)
    both_axes = kernels.new_tensor(np.kron(OF_FILTER, OF_FILTER))
    return (both_axes @ kernels).view(36, -1, len(filters))


def _convolve(x: Tensor, groups: list[Tensor], padding: int) -> Tensor:
    count, height, width, channels = x.shape
    to_tiles, to_pixels = _transforms(count, height, width, padding)
    tiles = (to_tiles @ x.reshape(-1, channels)).view(36, -1, channels)
    pixels = _joined([to_pixels @ (tiles @ filters).flatten(0, 1) for filters in groups], 1)
    return pixels.view(count, height + 2 * padding - 2, width + 2 * padding - 2, -1)


def _divided(whole: Tensor, parts: float) -> Sequence[Tensor]:
    """`torch.chunk`, without its copy of a single part's gradient."""
    return whole.chunk(round(parts)) if round(parts) > 1 else [whole]


def _joined(parts: list[Tensor], axis: int) -> Tensor:
    """`torch.cat`, without its copy of a single part."""
    return parts[0] if len(parts) == 1 else torch.cat(parts, axis)


@lru_cache(maxsize=32)
def _transforms(count: int, height: int, width: int, padding: int) -> tuple[SparseMatrix, SparseMatrix]:
    """From the input's pixels to its transformed tiles, and from their products to the output's pixels."""
    inputs, outputs = [], []
    for size in (height, width):
        output_size = size + 2 * padding - 2
        tiles = math.ceil(output_size / TILE)
        inputs.append(_for_each_tile(OF_INPUT, tiles)[..., padding : padding + size])
        outputs.append(_for_each_tile(OF_OUTPUT, tiles)[..., :output_size])
    return _for_each_image(count, *inputs), _for_each_image(count, *outputs).T


def _for_each_tile(transform: np.ndarray, tiles: int) -> np.ndarray:
    """The transform at each tile's place along an axis: (multiplication, tile, pixel)."""
    matrix = np.zeros((6, tiles, TILE * tiles + 2), np.float32)
    for tile in range(tiles):
        matrix[:, tile, TILE * tile : TILE * tile + transform.shape[1]] = transform
    return matrix


def _for_each_image(count: int, down: np.ndarray, across: np.ndarray) -> SparseMatrix:
    """Both axes of `count` images in one matrix. Its rows are sorted by multiplication, image and tile."""
    matrix = scipy.sparse.eye_array(count, dtype=np.float32)
    for axis in (down, across):
        matrix = scipy.sparse.kron(matrix, np.concatenate(axis), "csr")
    rows = np.arange(matrix.shape[0]).reshape(count, *down.shape[:2], *across.shape[:2])
    return SparseMatrix(matrix[rows.transpose(1, 3, 0, 2, 4).ravel()])
