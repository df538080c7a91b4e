"""Omniglot, the one-shot task, Koch's system and the quick twins."""

import copy
import math
from itertools import combinations, islice
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn

import cnnsvm_utils as cs
from cnnsvm_utils.experiments import koch_search, one_shot
from cnnsvm_utils.oneshot import koch
from cnnsvm_utils.oneshot import omniglot as alphabets

needs_omniglot = pytest.mark.needs("omniglot")
SIZES = [20, 31, 12, 24]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def tagged():
    """Four alphabets whose every image spells out its character and its drawer in its first row."""
    images = torch.zeros(sum(SIZES), 20, 2, 2, dtype=torch.uint8)
    images[:, :, 0, 0], images[:, :, 0, 1] = torch.arange(sum(SIZES))[:, None], torch.arange(20)
    return cs.Characters(images, torch.repeat_interleave(torch.tensor(SIZES)), list("abcd"))


def tags(images):
    """The character and the drawer of tagged images, given as bytes or as pixels."""
    row = images[..., 0, 0, :]
    return (row if row.dtype == torch.uint8 else (255 * row).round()).long().unbind(-1)


def drawings(count, side=35):
    return torch.randint(256, (count, 1, side, side), dtype=torch.uint8)


# The networks


@pytest.fixture(scope="module")
def paper():
    torch.manual_seed(0)
    return cs.koch_network()


def test_koch_network_has_the_papers_layers(paper):
    layers = [*paper.twin, paper.head]
    assert [cs.count_parameters(n) for n in layers] == [6_464, 401_536, 262_272, 524_544, 37_752_832, 4_097]
    assert cs.count_parameters(paper) == 38_951_745


@torch.no_grad()
def test_koch_network_computes_the_papers_formula(paper):
    pixels = h = (torch.rand(2, 1, 105, 105) < 0.1).float()
    *layers, (W, b), (alpha, bias) = zip(*[iter(paper.parameters())] * 2)
    for n, (filters, biases) in enumerate(layers):
        h = F.conv2d(h, filters, biases).relu()
        h = F.max_pool2d(h, 2) if n < 3 else h
    assert h.shape == (2, 256, 6, 6)
    h = torch.sigmoid(F.linear(h.flatten(1), W, b))
    torch.testing.assert_close(paper(pixels), alpha @ (h[0] - h[1]).abs() + bias, atol=1e-3, rtol=0)


def test_koch_initialisation(paper):
    for layer, spread in zip([*paper.twin, paper.head], [0.01] * 4 + [0.2] * 2):
        weight, bias = (p.detach().flatten()[:100_000] for p in layer.parameters())
        for values, mean, std in [(weight, 0, spread), (bias, 0.5, 0.01)]:
            errors = 5 / math.sqrt(len(values))  # five standard errors, in units of `std`
            assert abs(values.mean() - mean) < errors * std
            assert len(values) == 1 or abs(values.std() / std - 1) < errors


def test_twins_share_their_weights_and_both_send_a_gradient():
    model = cs.Siamese(nn.Sequential(nn.Flatten(), nn.Linear(9, 4)), 4)
    left, right, pixels = copy.deepcopy(model.twin), copy.deepcopy(model.twin), torch.rand(6, 1, 3, 3)
    model(pixels).sum().backward()
    model.head((left(pixels[::2]) - right(pixels[1::2])).abs()).sum().backward()
    assert cs.count_parameters(model) == 9 * 4 + 4 + 4 + 1
    torch.testing.assert_close(model.twin[1].weight.grad, left[1].weight.grad + right[1].weight.grad)


def test_the_head_is_symmetric_and_gives_its_bias_for_a_copy():
    model, first, second = cs.Siamese(cs.small_twin(4), 128, prepare=lambda x: x), drawings(3), drawings(5)
    torch.testing.assert_close(model.similarity(first, second), model.similarity(second, first).T)
    torch.testing.assert_close(model.similarity(first, first).diagonal(), model.head.bias.detach().expand(3))


@torch.no_grad()
def test_the_matrix_of_all_pairs_equals_explicit_pairs():
    model, images = cs.Siamese(cs.small_twin(4), 128, True, lambda x: x).eval(), drawings(5)
    matrix = model(images / 255)
    model.all_pairs = False
    explicit = model(images[torch.cartesian_prod(torch.arange(5), torch.arange(5)).flatten()] / 255)
    assert matrix.std() > 1e-4
    torch.testing.assert_close(matrix, explicit.view(5, 5), atol=1e-6, rtol=0)
    torch.testing.assert_close(matrix, model.similarity(images, images), atol=1e-6, rtol=0)


@pytest.mark.parametrize("images", [torch.rand(2, 1, 35, 35), drawings(2)[:, 0], drawings(2)[..., :30]])
def test_embed_says_what_it_needs(images):
    with pytest.raises(ValueError, match=r"uint8 drawings shaped \(N, 1, side, side\)"):
        cs.Siamese(cs.small_twin(4), 128).embed(images)


def test_verification_scores_the_sign_of_the_logit(tagged):
    model = cs.Siamese(nn.Flatten(), 4, prepare=lambda x: x)
    model.head.weight.data, model.head.bias.data = torch.tensor([[-255.0, 0, 0, 0]]), torch.tensor([0.5])
    assert model.verify(tagged, 400) == 1
    model.head.bias.data.fill_(-1)
    assert model.verify(tagged, 400) == 0.5


# The losses


def test_pair_losses_on_balanced_pairs_match_pytorchs():
    logits, same = 3 * torch.randn(40), torch.arange(40) % 2
    entropy = F.binary_cross_entropy_with_logits(logits, same.float())
    hinge = F.margin_ranking_loss(logits, torch.zeros(40), 2.0 * same - 1, margin=1)
    torch.testing.assert_close(cs.PAIR_LOSSES["cross-entropy"](logits, same), entropy)
    torch.testing.assert_close(cs.PAIR_LOSSES["hinge"](logits, same), hinge)


@pytest.mark.parametrize(
    "name, cost",
    [("cross-entropy", lambda z: math.log(1 + math.exp(-z))), ("hinge", lambda z: max(0, 1 - z))],
)
def test_pair_losses_on_a_matrix_weigh_both_kinds_equally_and_skip_the_diagonal(name, cost):
    labels, logits = torch.tensor([7, 7, 7, 2, 2, 9]), 2 * torch.randn(6, 6)
    logits = logits + logits.T
    same = [cost(logits[i, j].item()) for i, j in combinations(range(6), 2) if labels[i] == labels[j]]
    other = [cost(-logits[i, j].item()) for i, j in combinations(range(6), 2) if labels[i] != labels[j]]
    assert cs.PAIR_LOSSES[name](logits, labels).item() == pytest.approx((np.mean(same) + np.mean(other)) / 2)


def test_softmax_over_pairs_is_the_cross_entropy_of_one_shot_trials():
    labels, logits = torch.tensor([7, 7, 7, 2, 2, 9]), 3 * torch.randn(6, 6)
    trials = [
        F.cross_entropy(torch.cat([logits[i, j, None], logits[i, labels != labels[i]]]), torch.tensor(0))
        for i in range(6)
        for j in range(6)
        if i != j and labels[i] == labels[j]
    ]
    torch.testing.assert_close(cs.PAIR_LOSSES["softmax"](logits, labels), torch.stack(trials).mean())


def test_softmax_needs_all_pairs(tagged):
    with pytest.raises(ValueError, match="Choose from: cross-entropy, hinge."):
        cs.train_siamese(tagged, all_pairs=False, loss="softmax")


# Pairs, batches and trials


@pytest.mark.parametrize("within", [True, False])
def test_pairs_are_balanced_equal_by_alphabet_and_by_different_drawers(tagged, within):
    pairs, same = cs.draw_pairs(tagged.by(slice(12, 16)), 4000, within=within)
    character, drawer = pairs // 4, pairs % 4
    alphabet = tagged.alphabet[character]
    assert torch.equal(character[:, 0] == character[:, 1], same == 1)
    assert (drawer[:, 0] != drawer[:, 1]).all()
    assert (2 * alphabet[:, 0] + same).bincount().tolist() == [500] * 8
    assert bool((alphabet[:, 0] == alphabet[:, 1]).all()) == within
    assert len(pairs.unique()) == 4 * sum(SIZES)


def test_pair_batches_keep_each_pair_with_its_label(tagged):
    pixels, same = next(cs.pair_batches(tagged, cs.draw_pairs(tagged, 200), 64, device="cpu"))
    character = tags(pixels)[0].view(64, 2)
    assert torch.equal(character[:, 0] == character[:, 1], same == 1)


@pytest.mark.parametrize("within", [True, False])
def test_character_batches_hold_groups_of_characters_by_different_drawers(tagged, within):
    batches = list(islice(cs.character_batches(tagged, within=within, device="cpu"), 120))
    pixels, labels = (torch.stack(part) for part in zip(*batches))
    character, drawer = (tag.view(-1, 11, 3) for tag in tags(pixels))
    assert torch.equal(character.flatten(), labels.flatten())
    assert (character == character[:, :, :1]).all() and (drawer.sort().values.diff() > 0).all()
    assert bool((tagged.alphabet[character[:, :, 0]].diff() == 0).all()) == within
    assert not within or (character[:, :, 0].sort().values.diff() > 0).all()


def test_drawn_trials_have_the_right_answers(tagged):
    trials = cs.draw_trials(tagged, runs=30)
    (known, teacher), (asked, pupil) = tags(trials.support), tags(trials.queries)
    assert torch.equal(known.gather(1, trials.answers), asked)
    assert (known.sort().values.diff() > 0).all() and (trials.answers.sort().values == torch.arange(20)).all()
    assert (teacher.diff() == 0).all() and (pupil.diff() == 0).all() and (teacher != pupil).all()
    assert (tagged.alphabet[known] == torch.tensor([0, 1, 3] * 10)[:, None]).all()  # alphabet 2 is too small


def test_solve_picks_the_most_similar_support_image(tagged):
    def oracle(queries, support):
        return (tags(queries)[0][:, None] == tags(support)[0]).float()

    trials = cs.draw_trials(tagged, runs=5, ways=10)
    assert cs.solve(oracle, trials).all()
    assert not cs.solve(lambda *images: -oracle(*images), trials).any()
    assert cs.solve(lambda *images: 0 * oracle(*images), trials).sum() == 5  # ties earn exactly chance


def test_a_seed_fixes_the_trials(tagged):
    first, again, other = (cs.draw_trials(tagged, 3, seed=seed).queries for seed in (1, 1, 2))
    assert torch.equal(first, again) and not torch.equal(first, other)


@pytest.mark.parametrize("ways", [1, 32])
def test_impossible_trials_are_refused(tagged, ways):
    with pytest.raises(ValueError, match="2 to 31 ways"):
        cs.draw_trials(tagged, ways=ways)


def test_digit_trials_have_the_right_answers(tagged):
    digits = cs.Split(tagged.images[:10].reshape(-1, 1, 2, 2), torch.arange(10).repeat_interleave(20))
    trials = cs.digit_trials(digits)
    (known, teacher), (asked, pupil) = tags(trials.support), tags(trials.queries)
    assert asked.shape == (40, 10) and torch.equal(known.gather(1, trials.answers), asked)
    assert (teacher.gather(1, trials.answers) != pupil).all()


def test_turned_alphabets_are_eight_distinct_views_kept_apart():
    images = drawings(6, 5).view(3, 2, 5, 5)
    turned = cs.Characters(images, torch.tensor([0, 0, 1]), ["a", "b"]).turned()
    plain = images[0, 0].numpy()
    views = {np.rot90(side, n).tobytes() for side in (plain, plain.T) for n in range(4)}
    assert {view.numpy().tobytes() for view in turned.images[::3, 0]} == views and len(views) == 8
    assert turned.alphabet.bincount().tolist() == [2, 1] * 8 and len(set(turned.names)) == 16
    assert (turned.alphabet.diff() >= 0).all()


# Distortions and centring


def affine_maps(**only):
    """Recover each distortion's matrix and shift (in pixels), from images that hold their own coordinates."""
    y, x = torch.meshgrid(*[torch.arange(-7.0, 8)] * 2, indexing="ij")
    off = dict.fromkeys({"rotate", "shear", "scale", "shift"} - set(only), 0) if only else {}
    moved = cs.distort(torch.stack([x, y]).expand(4000, 2, 15, 15), **off)
    middle = moved[:, :, 7, 7]
    return torch.stack([moved[:, :, 7, 8] - middle, moved[:, :, 8, 7] - middle], 2), middle


@pytest.mark.parametrize(
    "part, limit, measure",
    [
        ("rotate", 10, lambda A, shift: torch.atan2(A[:, 1, :1], A[:, 0, :1]).rad2deg()),
        ("shear", 0.3, lambda A, shift: A.flip(2).diagonal(0, 1, 2)),
        ("scale", 0.2, lambda A, shift: A.diagonal(0, 1, 2) - 1),
        ("shift", 2, lambda A, shift: shift),
    ],
)
def test_each_distortion_is_uniform_over_the_papers_range_half_the_time(part, limit, measure):
    for amounts in (measure(*affine_maps(**{part: True})) / limit).T:
        applied = amounts[amounts.abs() > 1e-4]
        assert len(applied) / len(amounts) == pytest.approx(0.5, abs=0.04)
        quantiles = applied.quantile(torch.linspace(0, 1, 5))
        assert quantiles.tolist() == pytest.approx([-1, -0.5, 0, 0.5, 1], abs=0.08)
        assert 0.98 < applied.abs().max() < 1.001


def test_the_parts_of_a_distortion_are_drawn_independently():
    matrix, shift = affine_maps()
    untouched = ((matrix - torch.eye(2)).abs().amax((1, 2)) < 1e-4) & (shift.abs().amax(1) < 1e-4)
    assert 10 < untouched.sum() < 60  # 4000 / 2⁷ is 31


def test_redraw_broadens_about_half_the_images():
    line = torch.zeros(500, 1, 35, 35)
    line[:, :, 17, 8:27] = 1
    ink = cs.redraw(line).sum((1, 2, 3)) / 19
    assert 0.3 < (ink > 1.3).float().mean() < 0.55 and ink.min() > 0.7 and ink.max() < 4.5


def letter(side, top, left, unit):
    image = torch.zeros(1, 1, side, side, dtype=torch.uint8)
    image[..., top : top + 6 * unit, left : left + unit] = 255
    image[..., top + 5 * unit : top + 6 * unit, left : left + 4 * unit] = 255
    return image


def test_centring_removes_place_and_size_but_not_shape():
    places = [(105, 5, 60, 6), (105, 20, 10, 12), (64, 30, 3, 5)]
    first, *others = (cs.centre(letter(*place), 35)[0, 0] / 255 for place in places)
    for ink in (first, *others):
        middle = [float(ink.sum(axis) @ torch.arange(35.0) / ink.sum()) for axis in (0, 1)]
        assert middle == pytest.approx([17, 17], abs=0.2)
        assert (ink - first).abs().sum() < 0.15 * first.sum()
    assert (first.flip(1) - first).abs().sum() > first.sum()


@pytest.mark.parametrize("prepare", [cs.centre, cs.resize])
def test_preparation_keeps_leading_dimensions_and_a_blank_page(prepare):
    blank = prepare(torch.zeros(3, 50, 28, 28, dtype=torch.uint8), 35)
    assert blank.shape == (3, 50, 35, 35) and blank.dtype == torch.uint8 and not blank.any()


# Koch's training procedure


def tiny_koch():
    """Five layers and a head, like the paper's network, at a tiny fraction of the cost."""
    first = nn.Sequential(nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(4, 4))
    return cs.Siamese(nn.Sequential(first, *(nn.Linear(4, 4) for _ in range(4))), 4, prepare=lambda x: x)


def test_each_layer_has_its_own_rate_and_penalty():
    model, rates, penalties = (
        tiny_koch(),
        [0.1, 0.2, 0.3, 0.4, 0.5, 0.6],
        [0.06, 0.05, 0.04, 0.03, 0.02, 0.01],
    )
    reference, pixels = copy.deepcopy(model), torch.rand(8, 1, 2, 2)
    model(pixels).sum().backward()
    cs.koch_optimizer(model, rates, [0.9] * 6, penalties).step()
    layers = [list(layer.parameters()) for layer in (*reference.twin, reference.head)]
    (reference(pixels).sum() + sum(λ * w.square().sum() for λ, (w, _) in zip(penalties, layers))).backward()
    expected = [p - rate * p.grad for rate, layer in zip(rates, layers) for p in layer]
    torch.testing.assert_close(list(model.parameters()), expected)


@pytest.fixture
def scripted(monkeypatch, tagged):
    """Train the tiny network while the validation scores follow a script, and note each epoch's state."""

    def run(script, **settings):
        model, seen, real = tiny_koch(), SimpleNamespace(rates=[], momenta=[], states=[]), koch.train
        momenta = [0.9, 0.9, 0.9, 0.9, 0.7, 0.3]
        optimizer = cs.koch_optimizer(model, [0.1] * 5 + [0.02], momenta, [1e-3] * 6)

        def train(*arguments, **keywords):
            seen.rates.append([group["lr"] for group in optimizer.param_groups])
            seen.momenta.append([group["momentum"] for group in optimizer.param_groups])
            seen.batch, seen.augment = next(arguments[2]), keywords["augment"]
            return real(*arguments, **keywords)

        def solve(similarity, trials):
            seen.trials = trials
            seen.states.append(nn.utils.parameters_to_vector(model.parameters()).detach().clone())
            return torch.tensor([script[len(seen.states) - 1]])

        for name, stand_in in {"omniglot": lambda part: tagged, "train": train, "solve": solve}.items():
            monkeypatch.setattr(koch, name, stand_in)
        return cs.train_koch(model, optimizer, len(script), 256, device="cpu", **settings), seen

    return run


def test_rates_fall_by_one_per_cent_an_epoch_and_momentum_ramps(scripted):
    _, seen = scripted([0.1] * 6, ramp=4)
    rates, momenta = np.array(seen.rates), np.array(seen.momenta)
    assert rates == pytest.approx(np.outer(0.99 ** np.arange(6), [0.1] * 10 + [0.02] * 2))
    assert momenta[:, 0] == pytest.approx([0.5, 0.6, 0.7, 0.8, 0.9, 0.9])
    assert momenta[:, -1] == pytest.approx([0.5, 0.45, 0.4, 0.35, 0.3, 0.3])


def test_training_stops_after_twenty_idle_epochs_and_restores_the_best(scripted):
    run, seen = scripted([0.2, 0.1, 0.6, 0.6, *[0.5] * 19, 0.9, 0.9])
    kept = nn.utils.parameters_to_vector(run.model.parameters())
    assert len(run.history) == 23 and run.history["validation"].idxmax() == 3
    assert [torch.equal(kept, state) for state in seen.states] == [n == 2 for n in range(23)]


def test_koch_trains_on_twelve_drawers_and_validates_on_four_others(scripted):
    _, seen = scripted([0.1])
    judges = tags(torch.cat([seen.trials.support, seen.trials.queries]))[1]
    assert tags(seen.batch[0])[1].unique().tolist() == list(range(12))
    assert judges.unique().tolist() == [12, 13, 14, 15]
    assert list(range(20))[koch.WRITERS["test"]] == [16, 17, 18, 19]
    assert len(seen.batch[1]) == 128 and seen.trials.answers.shape == (16, 20) and seen.augment is cs.distort


# Omniglot itself


@pytest.fixture(scope="module")
def parts():
    return {part: cs.omniglot(part) for part in alphabets.PARTS}


def fingerprints(images):
    return [row.tobytes() for row in np.packbits(images.reshape(-1, 105 * 105).numpy(), axis=1)]


@needs_omniglot
def test_the_parts_of_omniglot(parts):
    assert {name: (len(part.names), *part.images.shape) for name, part in parts.items()} == {
        "background": (30, 964, 20, 105, 105),
        "minimal": (5, 136, 20, 105, 105),
        "validation": (10, 277, 20, 105, 105),
        "test": (10, 382, 20, 105, 105),
    }
    assert len({name for part in parts.values() for name in part.names}) == 50
    assert set(parts["minimal"].names) < set(parts["background"].names)
    with pytest.raises(ValueError, match="Choose from: background, minimal, validation, test"):
        cs.omniglot("evaluation")


@needs_omniglot
def test_a_decoded_image_is_its_file_with_the_ink_bright(parts):
    folder = cs.data_folder() / "omniglot-py/images_background/Greek/character03"
    if not folder.exists():
        pytest.skip("only the decoded copy of Omniglot is here")
    with Image.open(next(folder.glob("*_05.png"))) as file:
        paper = np.asarray(file.convert("L"))
    known = parts["background"]
    assert np.array_equal(known.images[known.alphabet == known.names.index("Greek")][2, 4], 255 - paper)


@needs_omniglot
def test_the_official_runs_come_from_the_test_alphabets_and_their_answers_are_right(parts):
    runs, test = cs.official_runs(), parts["test"]
    place = {image: n for n, image in enumerate(fingerprints(test.images))}
    known, asked = (
        torch.tensor([place[image] for image in fingerprints(images)]).view(20, 20)
        for images in (runs.support, runs.queries)
    )
    assert torch.equal((known // 20).gather(1, runs.answers), asked // 20)
    assert (test.alphabet[known // 20] == torch.arange(20)[:, None] // 2).all()
    assert not set(known.flatten().tolist()) & set(asked.flatten().tolist())


@needs_omniglot
def test_no_alphabet_or_image_of_the_official_runs_is_in_another_part(parts):
    runs = cs.official_runs()
    official = cs.Characters(torch.cat([runs.support, runs.queries])[:, :, 0], torch.zeros(40), ["runs"])
    held_out = {*fingerprints(official.turned().images), *fingerprints(parts["test"].images)}
    for name in ("background", "minimal", "validation"):
        assert not set(parts[name].names) & set(parts["test"].names)
        assert held_out.isdisjoint(fingerprints(parts[name].images))


@pytest.fixture
def loads(monkeypatch, tagged):
    """Stand in for the data and the costly networks, and list the parts that are read, in order."""
    read = []

    def omniglot(part):
        read.append(part)
        return tagged

    def decoded(*arguments):
        pytest.fail("Omniglot was read by another route")

    def official_runs():
        read.append("official runs")
        return cs.draw_trials(tagged, 2)

    def train_siamese(characters, **settings):
        read.append("trained")
        return SimpleNamespace(model=tiny_koch(), history=pd.DataFrame({"loss": [1.0]}), seconds=1)

    for module in (koch, one_shot):
        monkeypatch.setattr(module, "omniglot", omniglot)
    monkeypatch.setattr(alphabets, "decoded", decoded)
    monkeypatch.setattr(alphabets, "official_runs", official_runs)
    monkeypatch.setattr(koch_search, "koch_network", tiny_koch)
    monkeypatch.setattr(one_shot, "train_siamese", train_siamese)
    monkeypatch.setattr(one_shot, "load", lambda name: cs.load(f"{name}-sample"))
    return read


def test_the_search_reads_only_training_and_validation_alphabets(loads):
    pytest.importorskip("optuna")
    row = koch_search.run("omniglot", "koch", trials=2, seed=0, steps=1, device="cpu")
    assert loads == ["background", "validation"] * 2
    assert row["accuracy"] == max(row["trial_accuracy"])


def test_the_ablation_reads_only_training_and_validation_alphabets(loads):
    one_shot.ablate("omniglot", "softmax", steps=1)
    assert loads == ["background", "trained", "validation"]


@pytest.mark.parametrize(
    "variant, expected",
    [
        ("siamese", ["background", "trained", "official runs", "test"]),
        ("siamese-minimal", ["minimal", "trained", "official runs", "test"]),
        ("koch", ["background", "validation", "test", "official runs", "test"]),
    ],
)
def test_a_recorded_run_reads_test_data_only_after_training(loads, variant, expected):
    setting = next(row for row in one_shot.finals() if row["variant"] == variant)
    one_shot.run(**setting | {"steps": 1, "device": "cpu"})
    assert loads == expected


def test_train_siamese_reads_nothing_but_its_argument(loads, tagged):
    run = cs.train_siamese(tagged, steps=1, width=2, all_pairs=False, norm=False, loss="hinge")
    assert not loads and len(run.history) == 1


@needs_omniglot
def test_the_quick_twins_learn_alphabets_that_they_have_not_seen(parts):
    run = cs.train_siamese(parts["minimal"], steps=80, width=8, precision="float32")
    assert cs.solve(run.model.similarity, cs.draw_trials(parts["validation"], 20)).float().mean() > 0.6


@needs_omniglot
@pytest.mark.parametrize("variant, right", [("hausdorff", 245), ("pixels", 76)])
def test_the_baselines_score_exactly_what_is_recorded(variant, right):
    solved = cs.solve(one_shot.BASELINES[variant], cs.official_runs()).flatten()
    recorded = cs.results("one-shot").set_index("variant").loc[variant, "mistakes"]
    assert solved.sum() == right and (~solved).nonzero()[:, 0].tolist() == recorded


@needs_omniglot
def test_omniglot_is_decoded_only_once(monkeypatch):
    monkeypatch.setattr(alphabets, "_decode", lambda: pytest.fail("decoded again"))
    assert len(cs.omniglot().images) == 964


@pytest.mark.parametrize("drawers", [20, 19, "unreadable"])
def test_a_damaged_folder_is_named_and_not_cached(monkeypatch, tmp_path, drawers):
    monkeypatch.setenv("CNNSVM_DATA", str(tmp_path))
    root = tmp_path / "omniglot-py"
    character = root / "images_background/Greek/character01"
    character.mkdir(parents=True)
    (root / "images_evaluation").mkdir()
    (root / "all_runs.zip").touch()
    if drawers == "unreadable":
        (character / "0001_01.png").write_text("not an image")
    else:
        for n in range(drawers):
            Image.new("1", (105, 105)).save(character / f"0001_{n:02}.png")
    with pytest.raises(OSError, match=r"omniglot-py is damaged \(.*\)\. Delete it"):
        cs.omniglot()
    assert not (tmp_path / "decoded/omniglot.safetensors").exists()


# The recorded tables


def test_the_recorded_table_has_every_variant_and_seed():
    table = cs.results("one-shot")
    seeds = table.groupby("variant")["seed"].nunique().to_dict()
    assert seeds == {
        "siamese": 3,
        "siamese-minimal": 3,
        "koch": 1,
        "koch-small": 3,
        "hausdorff": 1,
        "pixels": 1,
    }
    assert set(table["dataset"]) == {"omniglot"} and len(table) == 12
    assert table[["accuracy_all_drawers", "accuracy_mnist"]].notna().all(axis=None)
    assert list(1 - table["mistakes"].map(len) / 400) == pytest.approx(list(table["accuracy"]))


def test_kochs_recorded_run_uses_the_winner_of_the_search():
    search = cs.results("koch-search").iloc[0]
    run = cs.results("one-shot").set_index("variant").loc["koch"]
    winner = np.argmax(search["trial_accuracy"])
    for name in koch_search.RANGES:
        assert run[name] == pytest.approx(search[f"trial_{name}"][winner])


def test_the_ablation_changes_one_thing_at_a_time_on_an_equal_budget():
    steps = list(one_shot.ABLATIONS.values())
    assert [len(after.items() - before.items()) for before, after in zip(steps, steps[1:])] == [1] * 8
    table = cs.results("one-shot-ablation")
    assert list(table["variant"].unique()) == list(one_shot.ABLATIONS) and table["steps"].nunique() == 1
    assert table.groupby(["variant", "lr"])["seed"].nunique().tolist() == [3] * 18
