"""Skipping the rows that have no gradient changes neither the loss nor any gradient."""

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch import nn

import cnnsvm_utils as cs
from cnnsvm_utils.speed.operations import FasterOperations

BATCH = 34


def small(middle=None):
    torch.manual_seed(0)
    first = [nn.Conv2d(1, 3, 3), nn.MaxPool2d(2), nn.ReLU(inplace=True), middle or nn.ReLU(), nn.Flatten()]
    return nn.Sequential(*first, nn.Linear(27, 8), nn.Dropout(inplace=True), nn.Linear(8, 4)).double()


def loss_and_gradients(model, x, active, precision="float32"):
    """A hinge on which only the `active` rows are inside the margin, with the same dropout every time."""
    torch.manual_seed(1)
    labels = torch.arange(len(x)) % 4
    with cs.autocast("cpu", precision):
        scores = model(x)
    targets = 2 * nn.functional.one_hot(labels, scores.shape[1]) - 1
    scores = scores + 1000 * targets * ~torch.tensor(active)[:, None]
    loss = cs.paper_objective(model[-1])(scores, labels)
    return [loss, *torch.autograd.grad(loss, [p for p in model.parameters() if p.requires_grad])]


def plainly(model):
    """torch's own backward pass, with the stand-in's way of drawing a dropout mask."""

    class Plain(nn.Sequential):
        def forward(self, x):
            for layer in self:
                if isinstance(layer, nn.Dropout):
                    with FasterOperations():
                        x = layer(x)
                else:
                    x = layer(x)
            return x

    return Plain(*model)


def skipping(model):
    fast = cs.speed_up(model, "cpu")
    fast.row_skipper.active_share = 0.0
    return fast


@settings(deadline=None, max_examples=30)
@given(st.lists(st.booleans(), min_size=BATCH, max_size=BATCH))
@example([False] * BATCH)
@example([True] * BATCH)
def test_any_set_of_active_rows_gives_the_plain_gradients(active):
    model, x = small(), torch.rand(BATCH, 1, 8, 8, dtype=torch.float64)
    fast = skipping(model)
    expected = loss_and_gradients(plainly(model), x, active)
    torch.testing.assert_close(loss_and_gradients(fast, x, active), expected)
    assert fast.row_skipper.active_share <= sum(active) / BATCH


@pytest.mark.parametrize("precision, error", [("float32", 1e-3), ("bfloat16", 0.05)])
@pytest.mark.parametrize("count", [0, 5, BATCH])
def test_the_papers_network_with_both_methods_at_once(precision, error, count):
    torch.manual_seed(0)
    model, x = cs.paper_network(), cs.load("mnist-sample").train[:BATCH].pixels()
    active = [row < count for row in range(BATCH)]
    found = loss_and_gradients(skipping(model), x, active, precision)
    for ours, theirs in zip(found, loss_and_gradients(plainly(model), x, active, precision), strict=True):
        assert (ours - theirs).norm() <= error * theirs.norm()


def test_rows_are_skipped_only_after_a_batch_in_which_few_were_active(monkeypatch):
    fast, x, sizes = cs.speed_up(small(), "cpu"), torch.rand(BATCH, 1, 8, 8, dtype=torch.float64), []
    real = nn.Conv2d.forward
    monkeypatch.setattr(nn.Conv2d, "forward", lambda layer, x: sizes.append(len(x)) or real(layer, x))
    for count in (3, 3, BATCH, 3):
        loss_and_gradients(fast, x, [row < count for row in range(BATCH)])
    assert sizes == [BATCH, BATCH, 4, BATCH, BATCH, BATCH]


@pytest.mark.parametrize("middle", [nn.BatchNorm2d(3), nn.Dropout2d(0.3), nn.Softmax(0)])
def test_a_layer_that_mixes_rows_or_is_random_is_never_repeated(middle):
    model, x = small(middle), torch.rand(BATCH, 1, 8, 8, dtype=torch.float64)
    active = [row < 3 for row in range(BATCH)]
    expected = loss_and_gradients(plainly(model), x, active)
    torch.testing.assert_close(loss_and_gradients(skipping(model), x, active), expected)


def test_a_frozen_parameter_stays_frozen():
    model, x = small(), torch.rand(BATCH, 1, 8, 8, dtype=torch.float64)
    model[0].bias.requires_grad_(False)
    active = [row < 3 for row in range(BATCH)]
    expected = loss_and_gradients(plainly(model), x, active)
    torch.testing.assert_close(loss_and_gradients(skipping(model), x, active), expected)


def test_a_hook_is_called_once_and_its_output_has_a_gradient():
    model, x, seen = small(), torch.rand(BATCH, 1, 8, 8, dtype=torch.float64), []
    model[1].register_forward_hook(lambda layer, inputs, output: seen.append(output.requires_grad))
    loss_and_gradients(skipping(model), x, [False] * BATCH)
    assert seen == [True]


def test_the_pixels_get_a_gradient_if_they_ask_for_one():
    x = torch.rand(BATCH, 1, 8, 8, dtype=torch.float64, requires_grad=True)
    skipping(small())(x)[0].sum().backward()
    assert x.grad[0].any() and not x.grad[1:].any()
