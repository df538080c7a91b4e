"""Which device to compute on, in which precision, and in which memory layout."""

import os
import re
import time
import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

import torch

from .support.errors import require_known

type Device = str | torch.device
PRECISIONS = ("auto", "float32", "bfloat16", "float16")
# Cards of the T4's generation that lack its tensor cores. Float16 is slow on them, and can give NaN.
NO_TENSOR_CORES = re.compile(r"GTX 16|MX[45]\d0|\bT(\d{3}|1[02]00|2000)\b")


def _has_kernels(card: int) -> bool:
    """Whether this build of torch holds code that an NVIDIA card can run."""
    major, minor = torch.cuda.get_device_capability(card)
    builds = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    for kind, built_major, built_minor in builds:
        old_enough = (int(built_major), int(built_minor)) <= (major, minor)
        # Machine code ("sm") runs within one generation. The driver can compile "compute" for later ones.
        if old_enough and (kind == "compute" or int(built_major) == major):
            return True
    return not builds  # a build for AMD cards lists neither kind


def _usable_devices() -> tuple[list[str], list[str]]:
    """The devices that work, best first, and the names of any cards that torch has no kernels for."""
    usable, too_old = [], []
    if torch.cuda.is_available():
        for card in range(torch.cuda.device_count()):
            if _has_kernels(card):
                usable.append(f"cuda:{card}")
            else:
                too_old.append(torch.cuda.get_device_name(card))
    if "cuda:0" in usable:
        usable.insert(0, "cuda")
    if torch.backends.mps.is_available():
        usable += ["mps", "mps:0"]
    return [*usable, "cpu"], too_old


def pick_device(name: Device = "auto") -> torch.device:
    """`auto` is the device in `CNNSVM_DEVICE` if that is set, or else CUDA, Apple's GPU or the CPU."""
    source = ""
    if name == "auto" and os.environ.get("CNNSVM_DEVICE"):
        name, source = os.environ["CNNSVM_DEVICE"].strip(), ", which CNNSVM_DEVICE names"
    if str(name) == "cpu":
        return torch.device("cpu")
    usable, too_old = _usable_devices()
    no_kernels = f"This build of PyTorch has no kernels for the {', '.join(too_old)}. " if too_old else ""
    if name == "auto":
        if too_old:
            warnings.warn(f"{no_kernels}Using {usable[0]} instead.", stacklevel=1)
        return torch.device(usable[0])
    if str(name) not in usable:
        raise ValueError(
            f"{no_kernels}This machine has no device {str(name)!r}{source}. "
            f"Choose from: auto, {', '.join(usable)}."
        )
    return torch.device(name)


def _as_device(device: Device) -> torch.device:
    return pick_device(device) if isinstance(device, str) else device


def _cpu_features() -> Mapping[str, Any]:
    """What torch knows of the CPU. Before version 2.11 it tells nothing, and float32 is used."""
    return getattr(torch.cpu, "get_capabilities", dict)()


def cpu_name() -> str:
    return _cpu_features().get("cpu_name") or "CPU"


def pick_precision(device: Device, name: str = "auto") -> str:
    """`auto` is the 16-bit type that the hardware multiplies natively, or float32 if there is none."""
    require_known("precision", name, PRECISIONS)
    device = _as_device(device)
    if name != "auto":
        return name
    if device.type == "cuda":  # is_bf16_supported() would also say yes to slow emulation, as on a T4
        generation = torch.cuda.get_device_capability(device)[0]
        if generation >= 8:
            return "bfloat16"
        if generation == 7 and not NO_TENSOR_CORES.search(torch.cuda.get_device_name(device)):
            return "float16"
    uses_avx512 = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    if uses_avx512 and _cpu_features().get("avx512_bf16"):
        return "bfloat16"
    return "float32"


def pick_layout(device: Device) -> torch.memory_format:
    """Channels-last, which makes convolutions faster, except on Apple's GPU.

    There it makes batch norm's gradient wrong before torch 2.14 (pytorch#175189).
    """
    return torch.contiguous_format if _as_device(device).type == "mps" else torch.channels_last


def autocast(device: Device, precision: str) -> AbstractContextManager[object]:
    """A block in which convolutions and matrix products run in `precision`."""
    device = _as_device(device)
    precision = pick_precision(device, precision)
    dtype = None if precision == "float32" else getattr(torch, precision)
    return torch.autocast(device.type, dtype, enabled=dtype is not None, cache_enabled=False)


def hardware(device: Device) -> str:
    """The device's name, to put beside a timing."""
    device = _as_device(device)
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    if device.type == "mps":
        return "Apple GPU"
    name, threads = cpu_name(), torch.get_num_threads()
    return f"{name} (1 thread)" if threads == 1 else f"{name} ({threads} threads)"


def clock(device: Device) -> float:
    """The time in seconds, read once the device has finished all the work it was given."""
    device = _as_device(device)
    if device.type != "cpu":
        torch.accelerator.synchronize(device)
    return time.perf_counter()
