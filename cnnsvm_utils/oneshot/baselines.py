"""Two similarities that learn nothing."""

from typing import Any

import torch
from torch import Tensor

from ..data.arrays import as_images, as_tensor
from .drawings import check_bright_ink


def pixel_similarity(queries: Tensor, support: Tensor) -> Tensor:
    """Minus the Euclidean distance between raw images."""
    queries, support = as_tensor(queries), as_tensor(support)
    if queries.is_floating_point() != support.is_floating_point():
        raise ValueError("One set of images holds bytes and the other floats. Give both in one form.")
    return -torch.cdist(queries.cpu().flatten(1).double(), support.cpu().flatten(1).double())


def hausdorff(queries: Tensor, support: Tensor) -> Tensor:
    """Minus the modified Hausdorff distance between the ink of two images, each centred on its mean."""
    known = _ink_points(support)
    distances = [[_distance(query, other) for other in known] for query in _ink_points(queries)]
    return -torch.tensor(distances)


def _ink_points(images: Tensor) -> list[Any]:
    """For each image, a tree in which to look up the nearest point of its ink."""
    from scipy.spatial import KDTree

    images = as_images(images).cpu()
    check_bright_ink(images)
    trees = []
    for image in images:
        points = (image[0] > 127).nonzero().double()
        if len(points) == 0:
            raise ValueError("One of the drawings is blank, so it has no distance to another.")
        trees.append(KDTree((points - points.mean(0)).numpy(), leafsize=40))  # a little faster than 10
    return trees


def _distance(first: Any, second: Any) -> float:
    return max(first.query(second.data)[0].mean(), second.query(first.data)[0].mean())
