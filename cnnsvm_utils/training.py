"""The book's one training loop. It is handed a model, a loss and a source of batches."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from itertools import chain
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn

from .data.augmentation import Augment
from .data.batches import Batch
from .devices import autocast, pick_precision
from .losses import Loss
from .speed.denormals import zero_tiny_averages
from .speed.graphs import graphed
from .speed.memory import memory_kept
from .support.errors import is_out_of_memory, require_type
from .support.progress import progress

type Schedule = Callable[[float], float]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during training. It holds the `history` so far and, from `fit` and its like, the `run`."""

    run: Any = None

    def __init__(self, history: pd.DataFrame) -> None:
        super().__init__("The model keeps what it has learnt so far.")
        self.history = history


def adam(parameters: Iterable[Any], lr: float = 1e-3, **settings: Any) -> torch.optim.Optimizer:
    """Adam as one fused kernel. Weight decay, if any is asked for, is decoupled as in AdamW."""
    if isinstance(parameters, nn.Module):
        parameters = parameters.parameters()
    optimizer = torch.optim.Adam(parameters, lr, fused=True, decoupled_weight_decay=True, **settings)
    optimizer.register_step_post_hook(zero_tiny_averages)
    return optimizer


def one_cycle(done: float, peak: float = 0.2) -> float:
    """The share of the learning rate to use when `done` of the run has passed: up to 1, then down to 0."""
    if not 0 <= done <= 1:
        raise ValueError(f"`done` is the share of the run that has passed, from 0 to 1, not {done}.")
    rising = 0.05 + 0.95 * done / peak
    falling = (1 - done) / (1 - peak)
    return min(rising, falling)


def batch_accuracy(scores: Tensor, labels: Tensor) -> Tensor:
    """The share of a batch whose highest score is the true class's."""
    return (scores.argmax(1) == labels).float().mean()


def train(
    model: nn.Module,
    loss: Loss,
    batches: Iterable[Batch],
    steps: int,
    optimizer: torch.optim.Optimizer | None = None,
    *,
    schedule: Schedule | None = None,
    augment: Augment | None = None,
    metrics: Mapping[str, Loss] = {"accuracy": batch_accuracy},
    frozen: Iterable[nn.Module] = (),
    precision: str = "auto",
    graph: bool = False,
) -> pd.DataFrame:
    """Train `model` in place, on the device of the batches. Returns each step's loss and `metrics`.

    The default optimiser is Adam at 0.001. `schedule` scales its rate, as `one_cycle` does. Layers in
    `frozen` stay in evaluation mode throughout, and the whole model is left in it.

    `graph` replays the step as a CUDA graph on an NVIDIA GPU. Python code in the model and the loss then runs
    only for the first few steps, the optimiser must be fused, and no earlier output of the model may still
    hold its autograd history.
    """
    require_type(model, nn.Module, "Build one first, as in cs.paper_network(), or pass run.model.")
    if steps < 1:
        raise ValueError(f"Cannot train for {steps} steps. Ask for at least 1.")
    batches = iter(batches)
    first = _first_batch(batches, steps)
    device = first[0].device
    precision = pick_precision(device, precision)
    model.to(device).train()
    for layer in frozen:
        layer.eval()
    optimizer = optimizer or adam(model.parameters())
    scaler = torch.amp.GradScaler(device.type, enabled=precision == "float16")

    def step(inputs: Tensor, labels: Tensor) -> Tensor:
        if augment:
            inputs = augment(inputs)
        with autocast(device, precision):
            scores = model(inputs)
        scores = scores.to(torch.promote_types(scores.dtype, torch.float32))  # the loss is never in 16 bits
        value = loss(scores, labels)
        _check_is_one_number(value)
        model.zero_grad()
        optimizer.zero_grad()  # it may hold parameters from outside the model
        scaler.scale(value).backward()
        _check_has_gradients(optimizer)
        scaler.step(optimizer)
        scaler.update()
        measured = [metric(scores, labels) for metric in metrics.values()]
        return torch.stack([value, *measured]).detach()

    log = torch.zeros(steps, 1 + len(metrics), device=device)
    done = 0
    stepping = graphed(step, optimizer, device) if graph and device.type == "cuda" else nullcontext(step)
    try:
        with memory_kept(device), _scheduled_rates(optimizer) as set_rates, stepping as run:
            for _, (inputs, labels) in zip(progress(range(steps), "training"), chain([first], batches)):
                if schedule:
                    set_rates(schedule(done / steps))
                log[done] = run(inputs, labels) if done else _first_step(run, inputs, labels, scaler)
                done += 1
                if done % 100 == 0 or done == steps:  # reading a value makes the CPU wait for the device
                    _check_finite(log[:done, 0])
    except KeyboardInterrupt:
        raise Interrupted(_history(log[:done], metrics)) from None
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise MemoryError(
            f"Device {device} ran out of memory on a batch of shape {tuple(first[0].shape)}. Use a smaller "
            "batch or model, or close other programs that use the device."
        ) from error
    finally:
        model.eval()
    if done < steps:
        raise _ran_out(done, steps)
    return _history(log, metrics)


def _history(log: Tensor, metrics: Iterable[str]) -> pd.DataFrame:
    return pd.DataFrame(log.cpu().numpy(), pd.RangeIndex(1, len(log) + 1, name="step"), ["loss", *metrics])


def _first_step(run: Loss, inputs: Tensor, labels: Tensor, scaler: torch.amp.GradScaler) -> Tensor:
    """Repeat the step until it is taken. In float16, `scaler` skips a step that overflows, and halves."""
    while True:
        scale = scaler.get_scale()
        measured = run(inputs, labels)
        if scaler.get_scale() >= scale or scale < 1e-3:
            return measured


@contextmanager
def _scheduled_rates(optimizer: torch.optim.Optimizer) -> Iterator[Callable[[float], None]]:
    """Yield a function that sets every learning rate to a share of its first value. Restore them after."""
    rates = [group["lr"] for group in optimizer.param_groups]

    def set_rates(share: float) -> None:
        for group, rate in zip(optimizer.param_groups, rates):
            if isinstance(group["lr"], Tensor) and group["lr"] is not rate:
                group["lr"].fill_(rate * share)  # a CUDA graph reads the rate from a fixed place in memory
            else:
                group["lr"] = rate * share

    try:
        yield set_rates
    finally:
        for group, rate in zip(optimizer.param_groups, rates):
            group["lr"] = rate


def _first_batch(batches: Iterator[Batch], steps: int) -> Batch:
    first = next(batches, None)
    if first is None:
        raise _ran_out(0, steps)
    if not (isinstance(first, tuple | list) and len(first) == 2 and isinstance(first[0], Tensor)):
        raise TypeError("Each batch must be two tensors, (inputs, labels). Pass cs.batches(data.train).")
    return first


def _ran_out(done: int, steps: int) -> ValueError:
    return ValueError(f"The batches ran out after {done} of {steps} steps. cs.batches never runs out.")


def _check_is_one_number(value: object) -> None:
    if not (isinstance(value, Tensor) and value.ndim == 0):
        raise ValueError("The loss must return one number as a tensor, such as the mean over the batch.")


def _check_has_gradients(optimizer: torch.optim.Optimizer) -> None:
    if all(p.grad is None for group in optimizer.param_groups for p in group["params"]):
        raise ValueError("The loss depends on none of the optimiser's parameters. Is it another model's?")


def _check_finite(losses: Tensor) -> None:
    losses = losses.cpu()
    if not losses.isfinite().all():
        step = int((~losses.isfinite()).nonzero()[0])
        raise FloatingPointError(
            f"The loss became {float(losses[step])} at step {step + 1}. Lower the learning rate, "
            "look for NaN in the inputs, or train in float32."
        )
