"""A convolution as one matrix product, with a row for each patch of the input.

torch's own convolution first copies the filters into another order. The last layers of a ResNet have millions
of weights and very small maps, so there it is faster to copy the patches and leave the filters as they are.
"""

import torch
import torch.nn.functional as F
from torch import Tensor


def patch_conv2d(x: Tensor, weight: Tensor, bias: Tensor | None, stride: int, padding: int) -> Tensor:
    """`F.conv2d` with no dilation and no groups. The result is channels-last."""
    pixels = F.pad(x.permute(0, 2, 3, 1), [0, 0] + [padding] * 4)  # image, row, column, channel
    height, width = pixels.shape[1:3]
    filter_height, filter_width = weight.shape[2:]

    # Unfolding the pixels themselves gives the same patches, but has a slow backward pass.
    places = torch.arange(height * width).view(height, width)
    places = places.unfold(0, filter_height, stride).unfold(1, filter_width, stride)
    patches = pixels.flatten(1, 2).index_select(1, places.flatten())

    rows = patches.view(len(x), *places.shape[:2], -1)
    return F.linear(rows, weight.permute(0, 2, 3, 1).flatten(1), bias).permute(0, 3, 1, 2)
