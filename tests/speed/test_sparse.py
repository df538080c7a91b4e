"""Leaving out the zeros of a fully connected layer's gradient changes no gradient."""

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch import nn

import cnnsvm_utils as cs
from cnnsvm_utils.speed import sparse

pytestmark = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="needs an x86 CPU with AVX2"
)


@pytest.fixture
def layer():
    torch.manual_seed(0)
    return nn.Linear(1000, 1000)


@pytest.fixture
def products(monkeypatch, pretend_cpu):
    pretend_cpu("AMD AVX2")  # the limit depends on the CPU
    shapes, real = [], sparse.sparse_product
    monkeypatch.setattr(sparse, "sparse_product", lambda a, b: shapes.append(a.shape) or real(a, b))
    return shapes


def partly_zero(rows, columns, filled):
    return torch.randn(rows, columns) * (torch.rand(rows, columns) < filled)


def assert_close(found, expected, error=1e-5):
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.dtype == theirs.dtype and (ours - theirs).norm() <= error * theirs.norm()


@settings(deadline=None, max_examples=40)
@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 70), st.floats(0, 1))
@example(5, 7, 9, 0.0)
@example(5, 7, 9, 1.0)
def test_the_sparse_product_is_the_product(rows, inner, columns, filled):
    left, right = partly_zero(inner, rows, filled).T, torch.randn(columns, inner).T
    torch.testing.assert_close(sparse.sparse_product(left, right), left @ right, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("precision, error", [("float32", 1e-5), ("bfloat16", 0.01)])
@pytest.mark.parametrize(
    "cpu, filled, count",
    [
        ("AMD AVX2", 0, 2),
        ("AMD AVX2", 0.1, 2),
        ("AMD AVX2", 0.5, 0),
        ("AMD AVX2", 1, 0),
        ("Intel AVX512", 0, 2),
        ("Intel AVX512", 0.04, 2),
        ("Intel AVX512", 0.2, 0),
        ("Intel AVX512", 1, 0),
    ],
)
def test_only_a_sparse_gradient_is_multiplied_sparsely(
    layer, products, pretend_cpu, cpu, precision, error, filled, count
):
    pretend_cpu(cpu)
    x, upstream = torch.randn(40, 1000, requires_grad=True), partly_zero(40, 1000, filled)

    def both_passes(model):
        with cs.autocast("cpu", precision):
            output = model(x)
        return [output, *torch.autograd.grad(output, [x, *layer.parameters()], upstream.to(output.dtype))]

    assert_close(both_passes(cs.speed_up(layer, "cpu")), both_passes(layer), error)
    assert len(products) == count


@pytest.mark.parametrize(
    "cpu, filled, count", [("AMD AVX2", 0.15, 2), ("Intel AVX512", 0.15, 0), ("Intel AVX512", 0.05, 2)]
)
def test_a_gradient_must_be_sparser_on_an_intel_cpu(layer, products, pretend_cpu, cpu, filled, count):
    pretend_cpu(cpu)
    cs.speed_up(layer, "cpu")(torch.randn(40, 1000, requires_grad=True)).backward(
        partly_zero(40, 1000, filled)
    )
    assert len(products) == count


@pytest.mark.parametrize("cpu, as_convolution", [("AMD AVX2", True), ("Intel AVX512", False)])
def test_a_dense_gradient_goes_back_as_a_convolution_only_on_an_amd_cpu(
    layer, pretend_cpu, cpu, as_convolution
):
    pretend_cpu(cpu)
    output = cs.speed_up(layer, "cpu")(torch.randn(40, 1000, requires_grad=True))
    with torch.profiler.profile() as calls:
        output.backward(torch.ones_like(output))
    assert any(call.name == "aten::convolution_backward" for call in calls.events()) == as_convolution


def test_no_product_is_made_for_what_is_frozen(layer, products):
    fast = cs.speed_up(layer, "cpu")
    fast(torch.randn(40, 1000)).relu_().backward(partly_zero(40, 1000, 0.1))
    layer.requires_grad_(False)
    fast(torch.randn(40, 1000, requires_grad=True)).backward(partly_zero(40, 1000, 0.1))
    assert products == [(1000, 40), (40, 1000)]


def test_a_second_derivative_is_right_where_the_first_is_zero(layer):
    x, upstream = torch.randn(40, 1000, requires_grad=True), torch.zeros(40, 1000, requires_grad=True)

    def second_derivative(model):
        (first,) = torch.autograd.grad(model(x), x, upstream, create_graph=True)
        return torch.autograd.grad(first.sum(), upstream)

    assert_close(second_derivative(cs.speed_up(layer, "cpu")), second_derivative(layer))


def test_torchs_function_transforms_still_work(layer):
    def gradients(model):
        return torch.vmap(torch.func.grad(lambda x: model(x)[0].sum()))(torch.ones(2, 40, 1000))

    assert_close(gradients(cs.speed_up(layer, "cpu")), gradients(layer))
