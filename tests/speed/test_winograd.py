"""Winograd's convolution equals torch's, forward and backward."""

from unittest.mock import patch

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

import cnnsvm_utils as cs
from cnnsvm_utils.speed import convolution, winograd
from cnnsvm_utils.speed.winograd import winograd_conv2d


def exact_conv2d(x, weight, bias, padding):
    return F.conv2d(x.double(), weight.double(), bias, padding=padding).float()


def assert_close(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.shape == theirs.shape and (ours - theirs).norm() < 2e-5 * max(theirs.norm(), 10)


@settings(deadline=None, max_examples=100)
@given(st.data())
def test_any_convolution_gives_torchs_output_and_gradients(data):
    def draw(least, most):
        return data.draw(st.integers(least, most))

    torch.manual_seed(draw(0, 99))
    count, channels, filters, padding = draw(1, 5), draw(1, 5), draw(1, 5), draw(0, 2)
    x = torch.randn(count, channels, draw(3, 17), draw(3, 17))
    if data.draw(st.booleans()):
        x = x.to(memory_format=torch.channels_last)
    weight, bias = torch.randn(filters, channels, 3, 3), torch.randn(filters)
    inputs = [tensor.requires_grad_() for tensor in (x, weight, bias)]

    # Low limits divide the images and the filters into several parts.
    with patch.multiple(winograd, VALUES_AT_ONCE=draw(1, 2000), KERNELS_AT_ONCE=draw(1, 25)):
        ours = winograd_conv2d(x, weight, bias, padding)
    theirs = exact_conv2d(x, weight, bias.double(), padding)
    upstream = torch.randn_like(theirs)
    expected = [theirs, *torch.autograd.grad(theirs, inputs, upstream)]
    assert_close([ours, *torch.autograd.grad(ours, inputs, upstream)], expected)


@pytest.fixture
def inputs():
    torch.manual_seed(0)
    return torch.randn(2, 3, 6, 9, requires_grad=True), torch.randn(4, 3, 3, 3, requires_grad=True)


def test_second_derivatives_equal_torchs(inputs):
    def second_derivatives(convolve):
        loss = convolve(*inputs, None, 1).square().sum()
        (first,) = torch.autograd.grad(loss, inputs[0], create_graph=True)
        return torch.autograd.grad(first.square().sum(), inputs)

    assert_close(second_derivatives(winograd_conv2d), second_derivatives(exact_conv2d))


@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_torchs_function_transforms_still_work(inputs):
    def gradient_of_each_image(convolve):
        gradient = torch.func.grad(lambda weight, x: convolve(x[None], weight, None, 1).square().sum())
        return torch.vmap(gradient, (None, 0))(inputs[1], inputs[0])

    assert_close(gradient_of_each_image(winograd_conv2d), gradient_of_each_image(exact_conv2d))


def test_the_next_layer_may_work_in_place(inputs):
    def gradients(convolve):
        return torch.autograd.grad(convolve(*inputs, None, 1).relu_().sum(), inputs)

    assert_close(gradients(winograd_conv2d), gradients(exact_conv2d))


def test_a_compiled_network_keeps_torchs_convolution():
    def convolve(x, weight):
        return convolution.conv2d(x, weight, padding=1)

    x, weight = torch.randn(16, 64, 16, 16), torch.randn(64, 64, 3, 3)
    compiled = torch.compile(convolve, backend="eager")
    assert torch.equal(compiled(x, weight), F.conv2d(x, weight, padding=1))


def test_a_nan_stays_in_its_own_image(inputs):
    x, weight = inputs[0].detach(), inputs[1]
    x[0, 0, 5, 8] = torch.nan
    assert winograd_conv2d(x, weight, None, 1).isnan().flatten(1).any(1).tolist() == [True, False]


@pytest.mark.skipif(torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="needs x86")
def test_fine_tuning_uses_it_and_has_the_same_losses(pretend_cpu):
    data = cs.Data.from_arrays(torch.rand(40, 3, 64, 64), torch.arange(40) % 2)
    settings = {"method": "scratch", "steps": 2, "lr": 1e-5, "device": "cpu", "precision": "float32"}
    losses = {}
    for instructions in ("AVX2", "DEFAULT"):
        pretend_cpu(f"AMD {instructions}")
        with patch.object(convolution, "winograd_conv2d", wraps=winograd_conv2d) as spy:
            losses[instructions] = cs.fine_tune(data, **settings).history["loss"].tolist()
        assert spy.called == (instructions == "AVX2")
    assert losses["AVX2"] == pytest.approx(losses["DEFAULT"], rel=1e-3)
