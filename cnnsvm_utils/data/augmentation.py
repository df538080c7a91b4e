"""Random changes to a batch of images that leave their classes as they were."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from .arrays import as_inputs, as_pixels
from .splits import Data

type Augment = Callable[[Tensor], Tensor]


def shift_and_flip(pixels: Tensor, shift: int = 2, flip: bool = True) -> Tensor:
    """Move each image by up to `shift` whole pixels each way, and mirror half of them if `flip`."""
    pixels = _as_batch(pixels)
    count, _, height, width = pixels.shape
    device = pixels.device
    down, right = torch.randint(2 * shift + 1, (2, count, 1), device=device) - shift
    rows = (torch.arange(height, device=device) + down).clamp(0, height - 1)  # the edge is repeated
    columns = (torch.arange(width, device=device) + right).clamp(0, width - 1)
    if flip:
        columns = torch.where(torch.rand(count, 1, device=device) < 0.5, columns.flip(1), columns)
    moved = pixels.gather(2, rows[:, None, :, None].expand_as(pixels))
    return moved.gather(3, columns[:, None, None, :].expand_as(pixels))


def distort(
    pixels: Tensor,
    rotate: float = 10,
    shear: float = 0.3,
    scale: float = 0.2,
    shift: float = 2,
    chance: float = 0.5,
) -> Tensor:
    """A random affine map of each image (degrees, pixels). Each of its parts applies with `chance`."""
    pixels = as_pixels(_as_batch(pixels))
    count, _, height, width = pixels.shape
    amounts, lots = torch.rand(2, 7, count, device=pixels.device)
    amounts = torch.where(lots < chance, 2 * amounts - 1, 0)
    turn, shear_x, shear_y, scale_x, scale_y, move_x, move_y = amounts

    angle = torch.deg2rad(rotate * turn)
    rotation = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], 1).view(-1, 2, 2)
    stretch = torch.stack([1 + scale * scale_x, shear * shear_x, shear * shear_y, 1 + scale * scale_y], 1)
    move = 2 * shift * torch.stack([move_x / width, move_y / height], 1)
    matrix = torch.cat([rotation @ stretch.view(-1, 2, 2), move[:, :, None]], 2)

    grid = F.affine_grid(matrix.to(pixels.dtype), list(pixels.shape), align_corners=False)
    # Keeping the grid inside the image repeats its edge. padding_mode="border" is missing on Apple's GPU.
    grid[..., 0].clamp_(1 / width - 1, 1 - 1 / width)
    grid[..., 1].clamp_(1 / height - 1, 1 - 1 / height)
    return F.grid_sample(pixels, grid, align_corners=False)


def shifts(data: Data, parts: int) -> Augment:
    """Shifts of up to one of so many `parts` of the side, with flips where a mirror image keeps its class."""
    return partial(shift_and_flip, shift=data.shape[-1] // parts, flip=data.mirrored)


def usual_augmentation(data: Data) -> Augment:
    """Small shifts and flips where flips are safe; elsewhere, mild affine distortions."""
    if data.mirrored:
        return shifts(data, parts=16)
    return partial(distort, shear=0.1, scale=0.1)


def _as_batch(pixels: Tensor) -> Tensor:
    if not isinstance(pixels, Tensor):
        pixels = as_inputs(pixels)
    if pixels.ndim != 4:
        raise ValueError(
            f"Give a batch of shape (N, channels, height, width), not {tuple(pixels.shape)}. "
            "For one image, pass image[None]."
        )
    return pixels
