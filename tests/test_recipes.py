"""`fit`, with the book's networks and with a reader's own."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import cnnsvm_utils as cs
from cnnsvm_utils.recipes import recipe_for


def linear():
    torch.manual_seed(0)
    return nn.Sequential(nn.Flatten(), nn.Linear(784, 10))


@pytest.mark.parametrize("model", ["paper", "strong", "sprint"])
def test_a_seed_decides_the_run(digits, model):
    runs = [cs.fit(digits, model, steps=3, seed=seed, device="cpu", batch=16) for seed in (1, 1, 2)]
    torch.testing.assert_close(runs[0].model.state_dict(), runs[1].model.state_dict(), rtol=0, atol=0)
    assert runs[0].history.equals(runs[1].history) and not runs[0].history.equals(runs[2].history)


@pytest.mark.parametrize("head", cs.HEADS)
def test_the_sprint_learns(digits, head):
    model = cs.fit(digits, "sprint", head).model
    assert cs.accuracy(cs.scores(model, digits.test), digits.test.labels) > 0.975


def test_a_run_knows_its_steps_network_and_head(digits):
    run = cs.fit(digits, "sprint", "softmax", steps=2)
    assert (run.steps, run.network, run.head, len(run.history)) == (2, "sprint", "softmax", 2)


@pytest.mark.parametrize("network", [linear(), linear, lambda shape, classes: linear()])
def test_your_own_network_and_loss_are_used(digits, network):
    calls = []

    def square_loss(scores, labels):
        calls.append(len(labels))
        return (scores - F.one_hot(labels, 10)).square().mean()

    run = cs.fit(digits, network, loss=square_loss, epochs=2)
    assert calls == [128] * 156 and (run.network, run.head) == (None, None)
    assert cs.accuracy(cs.scores(run.model, digits.test), digits.test.labels) > 0.75


def test_your_own_augmentation_is_the_only_one(digits):
    run = cs.fit(digits, linear, "softmax", steps=30, augment=torch.zeros_like)
    assert torch.equal(run.model[1].weight.cpu(), linear()[1].weight)  # blank images give no gradient


@pytest.mark.parametrize("name, epochs, steps", [("sprint", 1, 57), ("paper", 1, 78), ("paper", 200, 15_625)])
def test_the_epochs_that_are_asked_for_are_run(name, epochs, steps):
    assert recipe_for(name, epochs=epochs).steps(10_000) == steps


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"head": "softmax", "hinge": lambda model: cs.multiclass_hinge}, "only the svm head"),
        ({"head": "svm", "smoothing": 0.1}, "only the softmax head"),
        ({"batch_size": 8}, "Unknown setting 'batch_size'.*batch"),
        ({"epochs": 0}, "0 epochs"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(digits, settings, message):
    with pytest.raises(ValueError, match=message):
        cs.fit(digits, **settings)


def test_ctrl_c_keeps_the_run_so_far(digits):
    seen = []

    def interrupt(pixels):
        seen.append(pixels)
        if len(seen) == 4:
            raise KeyboardInterrupt
        return pixels

    with pytest.raises(KeyboardInterrupt, match="sys.last_value.run") as caught:
        cs.fit(digits, linear, augment=interrupt)
    assert caught.value.run.steps == 3
    assert torch.equal(caught.value.run.model[1].weight, cs.fit(digits, linear, steps=3).model[1].weight)
