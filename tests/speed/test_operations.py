"""The faster operations give what torch's give, and are used only where they help."""

from unittest.mock import patch

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import cnnsvm_utils as cs
from cnnsvm_utils.speed import convolution
from cnnsvm_utils.speed.operations import FasterOperations

LAYOUTS = [torch.contiguous_format, torch.channels_last]
on_x86 = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="needs an x86 CPU with AVX2"
)


@pytest.fixture
def fourier_calls(monkeypatch):
    """How many axes each convolution in the Fourier domain transforms."""
    calls = []

    def counted(axes, method):
        return lambda *arguments: calls.append(axes) or method(*arguments)

    for axes, name in enumerate(["fourier_conv2d", "fourier_conv2d_both_axes"], 1):
        monkeypatch.setattr(convolution, name, counted(axes, getattr(convolution, name)))
    return calls


def assert_same(layer, x):
    """The output, its layout and every gradient."""
    inputs = [x.requires_grad_(), *layer.parameters()]
    theirs = layer(x)
    with FasterOperations():
        ours = layer(x)
    assert ours.stride() == theirs.stride() and (ours - theirs).norm() < 1e-5 * theirs.norm()
    upstream = torch.randn_like(theirs)
    expected = torch.autograd.grad(theirs, inputs, upstream)
    for found, wanted in zip(torch.autograd.grad(ours, inputs, upstream), expected):
        assert (found - wanted).norm() < 1e-4 * wanted.norm()


@on_x86
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "settings, count, fourier",
    [
        ({"padding": 2}, 16, True),
        ({"bias": False}, 16, True),
        ({"padding": 2, "padding_mode": "reflect"}, 16, True),
        ({"padding": 2}, 2, False),
        ({"kernel_size": 3}, 16, False),
        ({"stride": 2}, 16, False),
        ({"dilation": 2}, 16, False),
        ({"groups": 2}, 16, False),
        ({"padding": (2, 1)}, 16, False),
        ({"padding": 5}, 16, False),
        ({"padding": "same"}, 16, False),
    ],
)
def test_a_convolution_is_unchanged(fourier_calls, layout, settings, count, fourier):
    layer = nn.Conv2d(32, 64, **{"kernel_size": 5} | settings)
    assert_same(layer, torch.randn(count, 32, 14, 14).to(memory_format=layout))
    assert bool(fourier_calls) == fourier


@on_x86
@pytest.mark.parametrize(
    "cpu, channels, fourier",
    [
        ("AMD AVX2", 32, True),
        ("AMD AVX2", 128, False),
        ("AMD AVX512", 32, False),
        ("Intel AVX512", 32, False),
    ],
)
def test_a_few_rows_use_fourier_only_with_avx2_and_few_filters(
    fourier_calls, pretend_cpu, cpu, channels, fourier
):
    pretend_cpu(cpu)
    assert_same(nn.Conv2d(channels, 64, 5, padding=2), torch.randn(7, channels, 14, 14))
    assert bool(fourier_calls) == fourier


@on_x86
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "cpu, count, channels, taps, side, axes",
    [
        ("AMD AVX2", 64, 32, 5, 14, [2]),
        ("AMD AVX512", 64, 32, 5, 14, [1]),
        ("Intel AVX512", 64, 32, 5, 14, [2]),
        ("AMD AVX2", 8, 32, 5, 32, [1]),  # large maps
        ("AMD AVX2", 352, 32, 5, 14, [1]),  # more than 32 MB of products
        ("AMD AVX2", 64, 32, 5, 6, []),  # too few outputs
        ("AMD AVX2", 64, 64, 3, 7, [2]),
        ("AMD AVX2", 32, 128, 3, 3, [2]),
        ("AMD AVX2", 64, 64, 3, 4, [2]),  # full tiles, but too little work for Winograd's method
        ("AMD AVX2", 32, 64, 3, 7, []),
        ("AMD AVX2", 128, 32, 3, 7, []),
        ("AMD AVX512", 64, 64, 3, 7, []),
    ],
)
def test_many_small_maps_are_transformed_on_both_axes(
    fourier_calls, pretend_cpu, layout, cpu, count, channels, taps, side, axes
):
    pretend_cpu(cpu)
    layer = nn.Conv2d(channels, 64, taps, padding=taps // 2)
    assert_same(layer, torch.randn(count, channels, side, side).to(memory_format=layout))
    assert fourier_calls == axes


@on_x86
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "cpu, count, channels, side, in_training, in_scoring",
    [
        ("AMD AVX2", 32, 128, 8, True, True),
        ("AMD AVX2", 64, 64, 8, True, True),  # full tiles, so not Fourier's method
        ("AMD AVX512", 32, 128, 8, False, False),
        ("Intel AVX512", 32, 128, 8, True, False),  # too few filters for scoring
        ("Intel AVX512", 8, 32, 32, False, False),  # a narrow layer
        ("Intel AVX512", 16, 64, 14, False, False),
        ("AMD AVX2", 8, 32, 32, True, False),  # few channels
        ("AMD AVX2", 16, 64, 14, True, False),  # few filters, and tiles that are not full
        ("AMD AVX2", 8, 512, 8, True, False),  # few tiles
        ("AMD AVX2", 4, 512, 8, False, False),
        ("AMD AVX2", 16, 256, 5, False, False),  # mostly empty tiles
        ("AMD AVX2", 8, 64, 8, False, False),  # little work
        ("AMD AVX2", 1, 64, 132, False, False),  # the transforms' matrices would be large
    ],
)
def test_many_full_tiles_use_winograds_method(
    pretend_cpu, layout, cpu, count, channels, side, in_training, in_scoring
):
    pretend_cpu(cpu)
    layer = nn.Conv2d(channels, 64, 3, padding=1)
    x = torch.randn(count, channels, side, side).to(memory_format=layout)
    with patch.object(convolution, "winograd_conv2d", wraps=convolution.winograd_conv2d) as winograd:
        assert_same(layer, x)
        assert winograd.called == in_training
        winograd.reset_mock()
        with torch.no_grad(), FasterOperations():
            layer(x)
        assert winograd.called == in_scoring


@on_x86
def test_with_avx512_a_wide_layer_is_scored_by_winograds_method(pretend_cpu):
    pretend_cpu("Intel AVX512")
    spy = patch.object(convolution, "winograd_conv2d", wraps=convolution.winograd_conv2d)
    with spy as winograd, torch.no_grad(), FasterOperations():
        nn.Conv2d(128, 128, 3, padding=1)(torch.randn(32, 128, 8, 8))
    winograd.assert_called_once()


@on_x86
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "cpu, count, channels, side, stride, by_patches",
    [
        ("Intel AVX512", 16, 256, 4, 1, True),
        ("Intel AVX512", 16, 256, 7, 2, True),
        ("Intel AVX512", 32, 256, 2, 1, True),  # the maps are smaller than the filters
        ("Intel AVX512", 17, 256, 4, 1, False),  # many outputs
        ("Intel AVX512", 16, 128, 4, 1, False),
        ("AMD AVX2", 16, 256, 4, 1, False),
    ],
)
def test_a_wide_layer_with_few_outputs_uses_patches(
    pretend_cpu, layout, cpu, count, channels, side, stride, by_patches
):
    pretend_cpu(cpu)
    layer = nn.Conv2d(channels, 256, 3, stride, padding=1).to(memory_format=torch.channels_last)
    with patch.object(convolution, "patch_conv2d", wraps=convolution.patch_conv2d) as patches:
        assert_same(layer, torch.randn(count, channels, side, side).to(memory_format=layout))
    assert patches.called == by_patches


def test_small_filters_leave_the_fourier_domain_without_a_backward_pass(fourier_calls):
    with torch.no_grad(), FasterOperations():
        nn.Conv2d(64, 64, 3)(torch.randn(64, 64, 7, 7, requires_grad=True))
    assert not fourier_calls


def test_bfloat16_keeps_torchs_convolution(fourier_calls):
    with cs.autocast("cpu", "bfloat16"), FasterOperations():
        output = nn.Conv2d(32, 64, 5)(torch.randn(16, 32, 14, 14))
    assert output.dtype == torch.bfloat16 and not fourier_calls


@on_x86
def test_scoring_uses_them_and_leaves_the_model_as_it_was(fourier_calls):
    model, few, seen = cs.paper_network().eval(), cs.load("mnist-sample").test[:20], []
    expected = model(few.pixels())
    model.conv2.register_forward_hook(lambda layer, inputs, output: seen.append(output.is_contiguous()))
    assert (cs.scores(model, few) - expected).norm() < 1e-5 * expected.norm()
    assert len(fourier_calls) == 1 and seen == [True] and model.conv2.weight.is_contiguous()
    model(few.pixels())
    assert len(fourier_calls) == 1


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("shape", [(400,), (3, 400), (100, 400), (26, 100, 400)])
@pytest.mark.parametrize("outputs", [300, 2500])
def test_a_fully_connected_layer_is_unchanged(shape, bias, outputs):
    assert_same(nn.Linear(400, outputs, bias), torch.randn(shape))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("side", [2, 7, 8])
@pytest.mark.parametrize("settings", [{}, {"stride": 1}, {"padding": 1}, {"ceil_mode": True}])
@pytest.mark.parametrize("channels", [3, 16])
def test_pooling_is_unchanged(layout, side, settings, channels):
    x = torch.randn(2, channels, side, side + 3).to(memory_format=layout)
    with FasterOperations():
        ours = F.max_pool2d(x, 2, **settings)
    theirs = F.max_pool2d(x, 2, **settings)
    assert torch.equal(ours, theirs) and ours.is_contiguous(memory_format=layout)


def test_a_wrong_shape_gets_torchs_own_error():
    with FasterOperations():
        with pytest.raises(RuntimeError, match="cannot be multiplied"):
            nn.Linear(400, 300)(torch.ones(100, 401))
        with pytest.raises(RuntimeError, match="to have 32 channels"):
            nn.Conv2d(32, 64, 5)(torch.ones(16, 33, 14, 14))
        with pytest.raises(RuntimeError, match="too small"):
            F.max_pool2d(torch.ones(1, 1, 1, 1), 2)


@pytest.mark.parametrize("width", [1024, 1023])
def test_dropout_drops_each_unit_independently(width):
    torch.manual_seed(0)
    layer, ones = nn.Dropout(), torch.ones(2001, width)
    with FasterOperations():
        first, second, unchanged = layer(ones), layer(ones), layer.eval()(ones)
    assert first.unique().tolist() == [0, 2] and torch.equal(unchanged, ones)
    assert (first.mean(0) - 1).abs().max() < 0.12
    assert (first == second).float().mean().item() == pytest.approx(0.5, abs=0.005)
    assert (torch.corrcoef(first[:, :24].T) - torch.eye(24)).abs().max() < 0.1
