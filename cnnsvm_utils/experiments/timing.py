"""What the benchmarks share."""

from collections.abc import Callable

import torch

from ..devices import clock, hardware

MACHINE = ["hardware", "instructions"]  # the columns that tell two machines' timings apart


def seconds(work: Callable[[], object], device: torch.device) -> float:
    """How long `work` takes, from an idle device to an idle device."""
    start = clock(device)
    work()
    return clock(device) - start


def about_machine(device: torch.device, precision: str) -> dict[str, str]:
    """What to put beside a timing. `instructions` is the CPU's instruction set that torch uses."""
    about = {"hardware": hardware(device), "precision": precision, "torch": str(torch.__version__)}
    if device.type == "cpu":
        about["instructions"] = torch.backends.cpu.get_cpu_capability()
    return about
