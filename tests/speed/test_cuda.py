"""The GPU path: `pytest -m cuda`. It needs neither Jupyter nor a download."""

import copy
from itertools import islice, repeat

import pytest
import torch
from torch import nn

import cnnsvm_utils as cs

pytestmark = pytest.mark.cuda


@pytest.fixture
def exact():
    """Float32 convolutions on recent cards round their inputs to TF32 unless told not to."""
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False, deterministic=True):
        yield


def losses(digits, device, graph, steps=12, **settings):
    torch.manual_seed(0)
    model = cs.paper_network()
    model.dropout = nn.Identity()
    source = cs.batches(digits.train, device=device)
    loss = cs.paper_objective(model.output)
    return cs.train(model, loss, source, steps, precision="float32", graph=graph, **settings)["loss"].tolist()


def test_loss_and_gradients_agree_with_the_cpu(digits, exact):
    torch.manual_seed(0)
    model, batch, found = cs.paper_network().eval(), digits.train[:128], []
    for device in ("cpu", "cuda"):
        twin = copy.deepcopy(model).to(device)
        loss = cs.paper_objective(twin.output)(twin(batch.pixels().to(device)), batch.labels.to(device))
        found.append([loss.detach().cpu(), *(g.cpu() for g in torch.autograd.grad(loss, twin.parameters()))])
    for on_cpu, on_gpu in zip(*found):
        assert (on_cpu - on_gpu).norm() < 1e-3 * on_cpu.norm()


def test_training_follows_the_cpu(digits, exact):
    assert losses(digits, "cuda", graph=True) == pytest.approx(losses(digits, "cpu", graph=False), rel=0.02)


@pytest.mark.parametrize("schedule", [None, cs.one_cycle])
def test_a_graph_computes_what_the_plain_step_does(digits, exact, schedule):
    replayed, plain = (losses(digits, "cuda", graph, 30, schedule=schedule) for graph in (True, False))
    assert replayed == pytest.approx(plain, rel=0.01)


def test_every_replay_sees_a_fresh_batch(digits):
    model = nn.Sequential(nn.Flatten(), nn.Linear(784, 10))
    metrics = {"labels": lambda scores, labels: labels.sum().float()}
    log = cs.train(model, cs.cross_entropy, cs.batches(digits.train), 100, metrics=metrics, graph=True)
    expected = [labels.sum().item() for _, labels in islice(cs.batches(digits.train, device="cpu"), 100)]
    assert log["labels"].tolist() == expected


@pytest.mark.parametrize("noise", ["dropout", "augmentation", None])
def test_every_replay_draws_fresh_random_numbers(digits, noise):
    model = cs.paper_network()
    model.dropout = model.dropout if noise == "dropout" else nn.Identity()
    same_batch, frozen = repeat(next(cs.batches(digits.train))), cs.adam(model.parameters(), lr=0.0)
    augment = cs.shift_and_flip if noise == "augmentation" else None
    log = cs.train(model, cs.one_vs_rest_hinge, same_batch, 24, frozen, augment=augment, graph=True)
    assert log["loss"][4:].nunique() == (20 if noise else 1)


@pytest.mark.parametrize("head", cs.HEADS)
@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
def test_every_precision_learns(digits, head, precision):
    run = cs.fit(digits, "paper", head, steps=1000, precision=precision)
    assert next(run.model.parameters()).is_cuda
    assert cs.accuracy(cs.scores(run.model, digits.test), digits.test.labels) > 0.96


def test_float16_scales_a_loss_whose_gradients_would_vanish(digits):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Flatten(), nn.Linear(784, 10))
    optimizer = cs.adam(model.parameters(), 0.01, eps=1e-16)

    def faint(scores, labels):  # each score's gradient is under 1e-8, which float16 rounds to 0
        return 1e-6 * cs.cross_entropy(scores, labels)

    log = cs.train(model, faint, cs.batches(digits.train), 100, optimizer, precision="float16", graph=True)
    assert log["accuracy"][-20:].mean() > 0.85


def test_memory_grows_with_neither_steps_nor_runs(digits):
    peaks = []
    for steps in (20, 20, 2000):
        torch.cuda.reset_peak_memory_stats()
        cs.fit(digits, steps=steps)
        peaks.append(torch.cuda.max_memory_allocated())
    assert peaks[2] < peaks[1] + 2**22


def test_running_out_of_memory_says_what_to_do(digits):
    def greedy(scores, labels):
        return scores.new_zeros(2**40).sum()

    with pytest.raises(MemoryError, match="ran out of memory.*smaller batch"):
        cs.train(cs.paper_network(), greedy, cs.batches(digits.train), 5, graph=True)


def test_bad_labels_and_a_nan_loss_are_named(digits):
    with pytest.raises(ValueError, match="Labels run from 0 to 9"):
        cs.train(cs.paper_network(classes=5), cs.cross_entropy, cs.batches(digits.train), 9, graph=True)
    with pytest.raises(FloatingPointError, match="Lower the learning rate"):
        cs.fit(digits, steps=50, lr=1e30)
