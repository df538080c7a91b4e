"""What the faster operations ask about their arguments and about this CPU."""

from typing import Any

import torch
from torch import Tensor

from ..devices import cpu_name


def suits_onednn(input: Tensor, weight: Tensor) -> bool:
    """Whether this is float32 arithmetic on an x86 CPU. In bfloat16 torch's own operations are faster."""
    in_float32 = is_on_x86(input) and is_on_x86(weight) and not torch.is_autocast_enabled("cpu")
    return in_float32 and torch.backends.mkldnn.is_available()


def is_on_x86(tensor: Tensor) -> bool:
    """Whether this is an ordinary float32 tensor on an x86 CPU."""
    ordinary = tensor.is_cpu and tensor.dtype == torch.float32 and tensor.layout == torch.strided
    return ordinary and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def has_only_avx2() -> bool:
    return torch.backends.cpu.get_cpu_capability() == "AVX2"


def is_amd() -> bool:
    return "AMD" in cpu_name()


def has_slow_products() -> bool:
    """Whether torch's matrix product, unlike its convolution, runs at about half of this CPU's speed."""
    return is_amd() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def both(setting: Any) -> int | None:
    """A setting's one value for the height and the width, or None if it has no such value."""
    if isinstance(setting, int):
        return setting
    if isinstance(setting, tuple | list) and len(set(setting)) == 1:
        return int(setting[0])
    return None


def is_channels_last(tensor: Tensor) -> bool:
    """Whether the channels are innermost. The tensor may be a slice, with gaps in its memory."""
    return tensor.stride(1) == 1
