"""The parts of the experiments that test the papers' claims: harder tasks, calibration and the runs."""

import pytest
import torch

import cnnsvm_utils as cs
from cnnsvm_utils.experiments import attention_penalty, batch_norm_drop, losses, pruning, tang
from cnnsvm_utils.experiments.conditions import Condition, draw_task, falling_counts

CPU = {"device": torch.device("cpu"), "precision": "float32"}


def numbered(classes, per_class):
    """Examples whose input is their own number, so that its remainder is the original class."""
    numbers = torch.arange(classes * per_class)
    return numbers, numbers % classes


def test_a_task_keeps_its_classes_consistent_and_its_splits_apart():
    task = draw_task(numbered(12, 40), numbered(12, 5), Condition(5, per_class=20, validation=10), seed=0)
    assert [labels.bincount().tolist() for _, labels in task] == [[20] * 5, [10] * 5, [5] * 5]
    renamings = [set(zip((inputs % 12).tolist(), labels.tolist())) for inputs, labels in task]
    assert renamings[0] == renamings[1] == renamings[2] and len(renamings[0]) == 5
    assert not torch.isin(task[0][0], task[1][0]).any()


def test_noise_makes_that_share_of_the_training_labels_incorrect():
    clean, noisy = (
        draw_task(numbered(10, 600), numbered(10, 5), Condition(per_class=500, noise=noise), seed=1)
        for noise in (0, 0.4)
    )
    assert torch.equal(clean[0][0], noisy[0][0]) and torch.equal(clean[1][1], noisy[1][1])
    assert (clean[0][1] != noisy[0][1]).float().mean() == pytest.approx(0.4, abs=0.02)


def test_imbalance_keeps_the_number_of_examples():
    counts = falling_counts(10, per_class=100, imbalance=100)
    assert sum(counts) == pytest.approx(1000, abs=5) and counts[0] / counts[-1] == pytest.approx(
        100, rel=0.02
    )
    with pytest.raises(ValueError, match="too few"):
        draw_task(numbered(10, 300), numbered(10, 5), Condition(imbalance=100), seed=0)


def test_temperature_scaling_undoes_a_known_overconfidence():
    torch.manual_seed(0)
    calibrated = 2 * torch.randn(20_000, 5)
    labels = calibrated.softmax(1).multinomial(1)[:, 0]
    assert cs.best_temperature(3 * calibrated, labels) == pytest.approx(3, rel=0.05)
    assert (
        cs.calibration_error(calibrated, labels) < 0.015 < 0.15 < cs.calibration_error(3 * calibrated, labels)
    )


def test_overconfidence_and_underconfidence_do_not_cancel():
    scores, labels = torch.tensor([[0.6, 0.4], [0.9, 0.1]]).log(), torch.tensor([0, 1])
    assert cs.calibration_error(scores, labels, groups=2) == pytest.approx((0.4 + 0.9) / 2)


@pytest.mark.parametrize("classes, expected", [(10, 1), (102, 15 * 30**2)])
def test_the_square_loss_is_rescaled_only_for_many_classes(classes, expected):
    assert losses.square_loss(torch.zeros(3, classes), torch.tensor([0, 1, 2])) == expected


@pytest.mark.parametrize("variant", losses.LOSSES)
def test_every_loss_learns_from_features_and_from_scratch(digits, monkeypatch, variant):
    train, test = digits.train, digits.test[:500]
    images = (train.images, train.labels), (test.images, test.labels)
    monkeypatch.setattr(losses, "examples", lambda dataset: images)
    monkeypatch.setattr(losses, "features", lambda *_: [(x.flatten(1) / 255, y) for x, y in images])
    task = ("mnist", variant, "20 per class", 0)
    for row in (losses.on_features(*task, **CPU), losses.end_to_end(*task, steps=30, lr=0.01, **CPU)):
        assert row["accuracy"] > 0.7 and row["ece_scaled"] < 0.15


def test_tangs_noise_fades_to_nothing():
    torch.manual_seed(0)
    source = tang.with_fading_noise(iter([(torch.zeros(10_000), None)] * 4), steps=4)
    assert [float(inputs.std()) for inputs, _ in source] == pytest.approx([1, 0.75, 0.5, 0.25], abs=0.02)


@pytest.mark.parametrize("head", cs.HEADS)
def test_tangs_network_learns_from_principal_components(monkeypatch, head):
    monkeypatch.setattr(tang, "load", cs.load)
    row = tang.run("mnist-sample", head, seed=0, steps=100, C=1, penalty=1e-3, **CPU)
    assert row["accuracy"] > 0.85


def test_a_long_tailed_set_has_every_species_and_the_same_test_photos():
    photos = cs.Split(torch.zeros(1020, 1, 1, 1, dtype=torch.uint8), torch.arange(1020) % 102)
    data = attention_penalty.long_tailed(cs.Data("flowers", range(102), photos, photos), seed=0)
    counts = data.train.labels.bincount()
    assert (len(counts), counts.min(), counts.max(), len(data.test)) == (102, 1, 10, 1020)


@pytest.fixture
def few_flowers(monkeypatch):
    """Puts a few random photos, and a ResNet-18 with random weights, in the experiments."""
    torch.manual_seed(0)
    photos = cs.Split(torch.randint(256, (12, 3, 32, 32), dtype=torch.uint8), torch.arange(12) % 3)
    data = cs.Data("noise", list("abc"), photos[:6], photos[6:9], photos[9:])
    for module in (attention_penalty, batch_norm_drop, pruning):
        monkeypatch.setattr(module, "photos", lambda dataset: data)

    def untrained(name, classes, weights, size):
        return cs.pretrained(name, classes, weights=False, size=size)

    monkeypatch.setattr("cnnsvm_utils.transfer.fine_tuning.pretrained", untrained)


def test_the_penalty_run_counts_every_weight_and_pruning_leaves_its_network_whole(few_flowers):
    settings = {"dataset": "noise", "seed": 0, "steps": 5, **CPU}
    control = pruning.run(variant="unpruned", kept=1.0, **settings)
    half = pruning.run(variant="attention", kept=0.5, **settings)
    row = attention_penalty.run(variant="l1 x300", lr=attention_penalty.RATE, **settings)
    assert sum(row["histogram"]) == 1_392_832 and len(row["late_weights"]) == 512
    assert len(row["validation_curve"]) == 6 and control["accuracy_at_once"] == row["accuracy"]
    assert half["parameters"] / control["parameters"] == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize(
    "variant, expected",
    [("statistics", {"running_mean", "running_var"}), ("scale and shift", {"weight", "bias"})],
)
def test_each_part_of_a_batch_norm_epoch_changes_only_its_own_tensors(
    few_flowers, monkeypatch, variant, expected
):
    model, states = cs.pretrained("resnet18", 3, weights=False, size=32), []

    def noting(network, split):
        states.append({name: value.clone() for name, value in network.state_dict().items()})
        return cs.scores(network, split)

    monkeypatch.setattr(batch_norm_drop, "after_epochs", lambda *_, **__: model)
    monkeypatch.setattr(batch_norm_drop, "scores", noting)
    batch_norm_drop.run("noise", variant, steps=1, seed=0, **CPU)
    before, after = states
    changed = {name.split(".")[-1] for name in before if not torch.equal(before[name], after[name])}
    assert changed - {"num_batches_tracked"} == expected
