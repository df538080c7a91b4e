"""The backward pass of a fully connected layer, for the entries of the gradient that are not zero.

A ReLU passes no gradient to a unit that was off, and dropout none to a unit that it dropped. With both, about
nine entries in ten are zero. With a hinge loss, whole rows are zero too.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .conditions import is_amd


def most_filled(dtype: torch.dtype) -> float:
    """Above this share of entries that are not zero, an ordinary matrix product is faster."""
    share = {torch.float32: 0.22, torch.bfloat16: 0.12}.get(dtype, 0)
    return share if is_amd() else 0.4 * share  # the second limit was measured on an Intel Xeon


def sparse_product(sparse: Tensor, matrix: Tensor) -> Tensor:
    """`sparse @ matrix`. Each row is a weighted sum of a few rows of `matrix`: an "embedding bag"."""
    rows, columns = sparse.contiguous().nonzero().T.contiguous()
    starts = torch.searchsorted(rows, torch.arange(len(sparse)))
    weights = sparse[rows, columns].to(matrix.dtype)
    return F.embedding_bag(columns, matrix.contiguous(), starts, mode="sum", per_sample_weights=weights)


class SparseBackward(torch.autograd.Function):
    """Returns `product`, which is `x @ weight.T`. The gradient may go straight to `x` and `weight`."""

    generate_vmap_rule = True

    @staticmethod
    def forward(product: Tensor, x: Tensor, weight: Tensor) -> Tensor:
        return product.clone()  # a view would not allow the next layer to work in place

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        ctx.save_for_backward(*inputs[1:])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        if torch.is_grad_enabled():  # for a second derivative, which need not be zero where the first is
            return gradient, None, None  # on to torch's own backward pass of the product
        if int(gradient.count_nonzero()) <= most_filled(gradient.dtype) * gradient.numel():
            multiply: Callable[[Tensor, Tensor], Tensor] = sparse_product
        elif gradient.dtype == torch.float32 and not is_amd():
            multiply = torch.matmul  # `product` may come from a convolution, whose backward pass is slower
        else:
            return gradient, None, None
        x, weight = ctx.saved_tensors
        of_x = multiply(gradient, weight.detach()) if x.requires_grad else None
        of_weight = multiply(gradient.T, x.detach().float()) if weight.requires_grad else None
        return None, of_x, of_weight
