"""A convolution as one matrix product, with a row for each patch of the image.

A GPU's tensor cores work on channels in groups of eight, so they suit a first layer with one or three
channels badly. A patch of 5×5 pixels has 25 values, which fill the groups much better.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

GROUP = 8


def patch_conv2d(x: Tensor, weight: Tensor, bias: Tensor | None, stride: int, padding: int) -> Tensor:
    """`F.conv2d` with no dilation and no groups. The result is channels-last."""
    filters, _, height, width = weight.shape
    patches = F.pad(x, [padding] * 4).unfold(2, height, stride).unfold(3, width, stride)
    patches = patches.permute(0, 2, 3, 4, 5, 1)  # image, row, column, and then the patch's own three axes
    size = weight[0].numel()
    spare = GROUP - size % GROUP

    # Ones fill each row up to a whole group. The first of them multiplies the bias, and the others zeros.
    rows = x.new_ones(*patches.shape[:3], size + spare)
    rows[..., :size].view(patches.shape).copy_(patches)
    if bias is None:
        bias = weight.new_zeros(filters)
    matrix = torch.cat([weight.permute(0, 2, 3, 1).flatten(1), bias[:, None]], 1)
    return F.linear(rows, F.pad(matrix, [0, spare - 1])).permute(0, 3, 1, 2)
