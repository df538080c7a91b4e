"""A convolution by patches equals torch's."""

import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from cnnsvm_utils.speed.patches import patch_conv2d

sides = st.integers(1, 6)


@settings(deadline=None)
@given(st.integers(1, 3), sides, sides, st.integers(1, 3), st.integers(0, 3), st.booleans())
def test_output_and_gradients_equal_torchs(channels, height, width, stride, padding, has_bias):
    x = torch.randn(2, channels, 9, 7, dtype=torch.float64, requires_grad=True)
    weight = torch.randn(5, channels, height, width, dtype=torch.float64, requires_grad=True)
    bias = torch.randn(5, dtype=torch.float64, requires_grad=True) if has_bias else None
    inputs = [x, weight, bias] if has_bias else [x, weight]
    found = []
    for convolve in (patch_conv2d, F.conv2d):
        output = convolve(x, weight, bias, stride, padding)
        found.append([output, *torch.autograd.grad(output.sin().sum(), inputs)])
    torch.testing.assert_close(*found)
