"""A trained model on disk: its weights as safetensors, and all else that using it needs as JSON."""

import copy
import hashlib
import json
import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load, save
from torch import nn

from ..data.images import Preparation
from ..data.splits import Data
from ..devices import Device, pick_device, pick_layout
from ..evaluation import scores
from ..losses import HEADS
from ..support.errors import require_known, require_type
from ..support.files import check_writable, write_whole
from ..transfer.attention import fold_attention
from .rebuilding import rebuild

FORMATS = (1, 2)  # all are read, and the last is written
WEIGHTS, CARD, REPORT = "model.safetensors", "model.json", "report.html"


@dataclass(frozen=True)
class Saved:
    """A `model` in evaluation mode, with the `classes`, `preparation` and `head` that it was trained with."""

    model: nn.Module
    classes: list[str]
    preparation: Preparation | None  # a Siamese network holds its own
    head: str | None


def check_free(folder: Path, overwrite: bool = False) -> None:
    """Raise unless a model can be saved in `folder` without replacing anything unasked."""
    for name in (CARD, WEIGHTS, REPORT):
        if (folder / name).exists() and not overwrite:
            raise FileExistsError(
                f"{folder} already holds {name}. Choose another folder, or use --overwrite."
            )
    check_writable(folder)


def save_model(
    model: Any,
    data: Any,
    folder: str | Path,
    network: str | None = None,
    head: str | None = None,
    overwrite: bool = False,
    *,
    unfinished: bool = False,
) -> None:
    """Save a run or a model that was trained on `data`. It may be pruned, Siamese or your own.

    A model from `fit`, `fine_tune` and their like knows its `network` and its `head`. Name them for one that
    you trained with `train`. Loading an `unfinished` model gives a warning.
    """
    if not isinstance(model, nn.Module):
        model = getattr(model, "model", model)  # a run stands for its model
    require_type(model, nn.Module, "Pass a run, or a model.")
    folder = Path(folder).expanduser()
    check_free(folder, overwrite)
    plain = fold_attention(copy.deepcopy(model)).cpu()
    weights = {name: tensor.contiguous().clone() for name, tensor in plain.state_dict().items()}
    content = save(weights)
    card = {
        "format": FORMATS[-1],
        **_describe(plain, data, network, head),
        "unfinished": unfinished,
        "sha256": hashlib.sha256(content).hexdigest(),
    }
    if card["network"] is not None:
        _check_comes_back(plain, rebuild(card, weights), card)

    # The new card replaces the model. Until it is there, the new weights wait beside the old ones.
    waiting = _waiting_file(folder, card)
    write_whole(waiting, content)
    write_whole(folder / CARD, json.dumps(card, indent=2).encode())
    waiting.replace(folder / WEIGHTS)


def load_model(
    folder: str | Path, device: Device = "auto", network: Callable[[], nn.Module] | None = None
) -> Saved:
    """What `save_model` or `cnnsvm train` saved. It downloads nothing and unpickles nothing.

    No code is stored, so for a network of your own, pass the function or class that builds it as `network`.
    """
    folder, device = Path(folder).expanduser(), pick_device(device)
    if not (folder / CARD).is_file():
        raise FileNotFoundError(
            f"{folder} holds no saved model. Make one with cnnsvm train DATA --out FOLDER."
        )
    try:
        card = json.loads((folder / CARD).read_bytes())
        if card["format"] not in FORMATS:
            raise ValueError(f"it has format {card['format']}, which needs a later version of the helper")
        model = rebuild(card, _read_weights(folder, card), network)
        preparation = card["preprocessing"] and Preparation(**card["preprocessing"])
        saved = Saved(model.to(device), card["classes"], preparation, card["head"])
    except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
        cause = f"{CARD} lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(f"Cannot load the model in {folder}: {cause}.") from error
    if network is None:
        model.to(memory_format=pick_layout(device))  # type: ignore[call-overload]
    if card.get("unfinished"):
        warnings.warn(f"The model in {folder} is unfinished: its training was interrupted.", stacklevel=2)
    return saved


def _describe(model: Any, data: Any, network: str | None, head: str | None) -> dict[str, Any]:
    if hasattr(model, "all_pairs"):
        if not len(model.get_extra_state()):
            raise ValueError(
                "Cannot store this Siamese network's own `prepare`. Set it to functools.partial(cs.centre, "
                "size=...), or the same with cs.resize."
            )
        no_classes: dict[str, Any] = {"head": None, "classes": [], "preprocessing": None}
        return {"network": "siamese", "all_pairs": model.all_pairs, **no_classes}
    require_type(data, Data, "Pass the data that the model was trained on, for its classes and preparation.")
    if head is not None:
        require_known("head", head, HEADS)
    channels, height, width = data.shape
    preparation = getattr(model, "preparation", None) or data.preparation  # `fit_best` chooses its own
    if height != width or channels not in (1, 3):
        raise ValueError(
            f"A saved model takes square images, grey or RGB, and these have shape {data.shape}."
        )
    return {
        "network": network or getattr(model, "network_name", None),
        "head": head or getattr(model, "head_name", None),
        "classes": data.classes,
        "preprocessing": asdict(preparation or Preparation(width, channels)),
        "pruned": getattr(model, "pruned", False),
    }


def _check_comes_back(model: Any, rebuilt: nn.Module, card: dict[str, Any]) -> None:
    """What would give other answers once loaded is not saved."""
    shape = card["preprocessing"] or {"channels": 1, "size": model.prepare.keywords["size"]}
    generator = torch.Generator().manual_seed(0)
    pixels = torch.rand(2, shape["channels"], shape["size"], shape["size"], generator=generator)
    before, after = scores(model, pixels), scores(rebuilt, pixels)
    if not (before - after).abs().max() <= 1e-3 * (1 + before.abs().max()):
        raise ValueError(
            f"This model gives NaN, or other scores than a {card['network']!r} network with its weights."
        )


def _waiting_file(folder: Path, card: dict[str, Any]) -> Path:
    return folder / f".{int(card['sha256'][:16], 16):x}.safetensors"


def _read_weights(folder: Path, card: dict[str, Any]) -> dict[str, torch.Tensor]:
    waiting = _waiting_file(folder, card)
    content = (waiting if waiting.exists() else folder / WEIGHTS).read_bytes()
    if hashlib.sha256(content).hexdigest() != card["sha256"]:
        raise ValueError(f"{WEIGHTS} is damaged, or belongs to another model. Copy or train it again")
    return load(content)
