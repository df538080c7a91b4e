"""The networks are the ones that the book says they are."""

import pytest
import torch

import cnnsvm_utils as cs
from cnnsvm_utils.models import gabor_filters


def test_parameter_counts():
    with torch.device("meta"):
        assert cs.count_parameters(cs.paper_network()) == 3_274_634
        assert cs.count_parameters(cs.literal_network()) == 21_297_034
        assert cs.count_parameters(cs.literal_network((1, 32, 32))) == 31_782_794


def test_paper_initialisation_is_tensorflows_truncated_normal():
    torch.manual_seed(0)
    model = cs.paper_network()
    assert model.dense.weight.abs().max() <= 0.2
    assert model.dense.weight.std().item() == pytest.approx(0.08796, abs=2e-4)  # σ = 0.1, cut at ±2σ
    assert all((layer.bias == 0.1).all() for layer in (model.conv1, model.conv2, model.dense, model.output))


def test_a_seed_gives_the_initial_weights_of_the_recorded_runs():
    torch.manual_seed(0)
    found = cs.paper_network().output.weight[0, :3].tolist()
    expected = [0.0336052, 0.0292805, -0.0006221]  # from nn.init.trunc_normal_ in torch 2.11
    assert found == pytest.approx(expected, abs=1e-6)


def test_each_gabor_filter_ignores_brightness_and_finds_its_own_direction():
    filters = gabor_filters()[:, 0]
    assert filters.sum((1, 2)).abs().max() < 1e-5
    upright_edge = (torch.arange(6) >= 3).float().expand(6, 6)
    assert (filters * upright_edge).sum((1, 2)).argmax() == 0
    assert (filters * upright_edge.T).sum((1, 2)).argmax() == 4


def test_the_sprints_first_filters_differ_between_colours():
    red, green, _ = cs.RECIPES["sprint"].network((3, 32, 32), 10).conv1[0].weight.unbind(1)
    assert 0.3 < torch.cosine_similarity(red.flatten(), green.flatten(), 0) < 0.99


def test_the_teaching_network_is_plain_torch_and_works_with_torch_func():
    model, batch = cs.paper_network().eval(), cs.load("mnist-sample").train[:2]
    assert all(type(layer).__module__.startswith("torch.nn") for layer in model)

    def loss(parameters):
        return torch.func.functional_call(model, parameters, batch.pixels()).square().mean()

    parameters = dict(model.named_parameters())
    expected = torch.autograd.grad(loss(parameters), model.dense.weight)[0]
    torch.testing.assert_close(torch.func.grad(loss)(parameters)["dense.weight"], expected)


@pytest.mark.parametrize("name", list(cs.RECIPES))
def test_images_that_are_too_small_are_refused(name):
    with pytest.raises(ValueError, match="sides of at least"):
        cs.RECIPES[name].network((1, 3, 3), 2)


@pytest.mark.parametrize("name", list(cs.RECIPES))
@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 32, 32), (3, 45, 45)])
def test_every_network_takes_other_shapes_and_makes_nothing_on_the_cpu(name, shape):
    with torch.device("meta"):
        model = cs.RECIPES[name].network(shape, 7)
    scores = model.to("meta")(cs.distort(cs.shift_and_flip(torch.empty(4, *shape, device="meta"))))
    assert scores.shape == (4, 7) and scores.is_meta
