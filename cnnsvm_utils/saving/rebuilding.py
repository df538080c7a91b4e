"""Build a network again from its name, and give it its stored weights."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from .. import models

type Weights = dict[str, Tensor]
SMALL_NETWORKS: dict[str, Callable[..., nn.Module]] = {
    "paper": models.paper_network,
    "literal": models.literal_network,
    "strong": models.strong_network,
    "sprint": models.sprint_network,
}


def rebuild(card: dict[str, Any], weights: Weights, own: Callable[[], nn.Module] | None = None) -> nn.Module:
    """The network that `card` describes, or the one that `own` builds, in evaluation mode."""
    with torch.random.fork_rng([]):  # the initial weights are thrown away, so leave the caller's seed alone
        model = own() if own else _build(card, weights)
    if card.get("pruned"):
        _narrow(model, weights)
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        raise ValueError(
            f"The weights are not those of a {card['network']!r} network for this data."
        ) from error
    return model.eval()


def _build(card: dict[str, Any], weights: Weights) -> nn.Module:
    """The imports are inside, so that loading a small network does not wait for the rest."""
    name, classes = card["network"], len(card["classes"])
    if name is None:
        raise ValueError("it is a network of your own, so pass cs.load_model the function that builds it")
    if name == "siamese":
        return _siamese(weights, card["all_pairs"])
    channels, size = card["preprocessing"]["channels"], card["preprocessing"]["size"]
    if name in SMALL_NETWORKS:
        return SMALL_NETWORKS[name]((channels, size, size), classes)
    from ..transfer.backbones import pretrained
    from ..transfer.features import frozen_network, is_frozen

    if is_frozen(name):
        return frozen_network(name, size, classes, weights=False)
    return pretrained(name, classes, weights=False, size=size)


def _siamese(weights: Weights, all_pairs: bool) -> nn.Module:
    from ..oneshot.koch import koch_network
    from ..oneshot.siamese import Siamese, small_twin
    from ..oneshot.small_koch import FEATURES, small_koch_network

    if "twin.conv3.0.weight" in weights and "twin.conv4.0.weight" not in weights:
        return Siamese(small_koch_network().twin, FEATURES, all_pairs)
    second_convolution = weights.get("twin.1.0.weight")
    if second_convolution is None:
        return Siamese(koch_network().twin, 4096, all_pairs)
    has_norm = any(name.endswith("running_mean") for name in weights)
    return Siamese(small_twin(len(second_convolution), has_norm), 128, all_pairs)


def _narrow(model: nn.Module, weights: Weights) -> None:
    """Give each layer the number of channels that pruning left it."""
    for name, old in model.state_dict(keep_vars=True).items():
        if name not in weights or weights[name].shape == old.shape:
            continue
        layer_name, _, attribute = name.rpartition(".")
        layer, new = model.get_submodule(layer_name), torch.empty_like(weights[name])
        setattr(layer, attribute, nn.Parameter(new) if isinstance(old, nn.Parameter) else new)
        if attribute == "weight":
            _update_sizes(layer)


def _update_sizes(layer: nn.Module) -> None:
    if isinstance(layer, nn.Conv2d):
        if layer.groups > 1 and layer.groups == layer.in_channels:  # one filter for each channel
            layer.groups = len(layer.weight)
        layer.out_channels, layer.in_channels = len(layer.weight), layer.weight.shape[1] * layer.groups
    elif isinstance(layer, nn.Linear):
        layer.out_features, layer.in_features = layer.weight.shape
    elif isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
        layer.num_features = len(layer.weight)
