"""Koch's method on the network for 35 pixels."""

import pytest
import torch
from torch import nn

import cnnsvm_utils as cs
from cnnsvm_utils.experiments import koch_ablation


def test_it_keeps_kochs_sigmoid_embedding_and_has_no_batch_norm():
    model = cs.small_koch_network()
    h = model.embed(torch.randint(256, (4, 1, 105, 105), dtype=torch.uint8))
    assert h.shape == (4, 512) and 0 < h.min() < h.max() < 1 and not model.all_pairs
    assert not any(isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d) for layer in model.modules())


def test_the_published_initialisation_is_the_full_networks():
    convolution = cs.small_koch_network(he=False).twin.conv2[0].requires_grad_(False)
    assert (convolution.weight.std(), convolution.bias.mean()) == pytest.approx((0.01, 0.5), rel=0.05)


def test_it_can_be_saved(tmp_path):
    model, drawings = cs.small_koch_network(), torch.zeros(3, 1, 50, 50, dtype=torch.uint8)
    drawings[0, 0, 5:20, 9], drawings[1, 0, 30, 3:40], drawings[2, 0, 10:20, 10:40] = 255, 255, 255
    cs.save_model(model, None, tmp_path)
    loaded = cs.load_model(tmp_path, "cpu").model
    torch.testing.assert_close(loaded.similarity(drawings, drawings), model.similarity(drawings, drawings))


@pytest.mark.needs("omniglot")
def test_a_short_run_solves_trials_from_new_alphabets():
    row = koch_ablation.run("omniglot", "30,000 pairs by 12 writers", seed=0, steps=40)
    assert row["accuracy"] > 0.3 and row["loss_curve"][-1] < row["loss_curve"][0]
