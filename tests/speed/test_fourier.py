"""The convolution in the Fourier domain equals torch's, forward and backward."""

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from cnnsvm_utils.speed import fourier2d
from cnnsvm_utils.speed.fourier import fourier_conv2d, transforms
from cnnsvm_utils.speed.fourier2d import fourier_conv2d_both_axes


@pytest.mark.parametrize("method", [fourier_conv2d, fourier_conv2d_both_axes])
@settings(deadline=None, max_examples=60)
@given(st.data())
def test_any_convolution_gives_torchs_output_and_gradients(method, data):
    def draw(least, most):
        return data.draw(st.integers(least, most))

    torch.manual_seed(draw(0, 99))
    count, channels, filters, tall, wide = draw(1, 3), draw(1, 3), draw(1, 3), draw(1, 7), draw(1, 7)
    padding = draw(0, min(tall, wide) - 1)
    x = torch.randn(count, channels, draw(tall, 16), draw(wide, 16), dtype=torch.float64)
    if data.draw(st.booleans()):
        x = x.to(memory_format=torch.channels_last)
    weight = torch.randn(filters, channels, tall, wide, dtype=torch.float64)
    bias = torch.randn(filters, dtype=torch.float64)
    inputs = [tensor.requires_grad_() for tensor in (x, weight, bias)]

    ours, theirs = method(x, weight, bias, padding), F.conv2d(x, weight, bias, padding=padding)
    torch.testing.assert_close(ours, theirs)
    upstream = torch.randn_like(theirs)
    expected = torch.autograd.grad(theirs, inputs, upstream)
    torch.testing.assert_close(torch.autograd.grad(ours, inputs, upstream), expected)


def test_a_row_of_the_papers_second_layer_takes_23_products():
    assert [tuple(m.shape) for m in transforms(14, 5, 2, torch.float32)] == [(23, 14), (23, 5), (14, 23)]


def test_a_map_of_the_papers_second_layer_takes_384_products():
    down, across = fourier2d._down(14, 5, 2, torch.float32), fourier2d._across(14, 5, 2, torch.float32)
    assert len(fourier2d._spectra(down[0], across[0], torch.ones(14, 14, 1, 1))) == 384


@pytest.mark.parametrize("method", [fourier_conv2d, fourier_conv2d_both_axes])
def test_matrices_made_for_inference_can_be_used_in_training(method):
    for matrices in (transforms, fourier2d._down, fourier2d._across):
        matrices.cache_clear()
    x, weight = torch.ones(1, 1, 3, 3), torch.ones(1, 1, 3, 3, requires_grad=True)
    with torch.inference_mode():
        method(x, weight, None, 0)
    method(x, weight, None, 0).sum().backward()
    torch.testing.assert_close(weight.grad, x)
