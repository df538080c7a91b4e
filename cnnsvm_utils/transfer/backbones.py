"""Networks that were trained on other images, from timm and the Hugging Face Hub."""

import os
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

from torch import nn

from ..data.downloads import DataUnavailable
from ..models import Standardise, named

FILE = "model.safetensors"
DAY = 86_400  # seconds
WEIGHTS = {  # the book's short names for timm's
    "resnet18": "resnet18.tv_in1k",
    "resnet34": "resnet34.a1_in1k",
    "resnet50": "resnet50.tv_in1k",
    "resnet101": "resnet101.tv_in1k",
    "inception_v3": "inception_v3.tv_in1k",
    "mobilenet": "mobilenetv3_large_100.ra_in1k",
    "dinov2": "vit_small_patch14_dinov2.lvd142m",
}


def configuration(name: str) -> Any:
    """timm's description of a network's weights: where they are kept, and which images they expect."""
    import timm

    try:
        found = timm.models.get_pretrained_cfg(WEIGHTS.get(name, name))
    except RuntimeError:  # it knows the network, but not the weights named after the dot
        found = None
    if found is None:
        raise ValueError(
            f"Unknown network {name!r}. The pretrained ones are {', '.join(WEIGHTS)}, and any name in timm."
        )
    return found


def weights_file(name: str) -> str:
    """The path of a network's weights, which are downloaded once."""
    import huggingface_hub as hub

    repository = configuration(name).hf_hub_id
    if not repository:
        raise DataUnavailable(f"timm has no trained weights for {name}. Choose another network.")
    kept = hub.try_to_load_from_cache(repository, FILE)
    if isinstance(kept, str):
        return kept
    try:
        with _short_timeouts(hub.constants):
            # Ask once first, because the download itself would try a silent server again and again.
            url = hub.hf_hub_url(repository, FILE)
            hub.get_hf_file_metadata(url, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT)
            return hub.hf_hub_download(repository, FILE)
    except Exception as error:  # the Hub's versions use different HTTP libraries, each with its own errors
        raise DataUnavailable(
            f"Could not download the weights {repository} from Hugging Face ({type(error).__name__}). Check "
            "the connection and try again, or set HF_HOME to a folder that holds them."
        ) from error


def _short_timeouts(settings: Any) -> AbstractContextManager[object]:
    """The Hub resumes a stalled download six times. With these settings, all its attempts fit in a minute.

    A reader's own timeouts are kept, up to a day. One of many years would overflow the system's timer.
    """
    stalled = settings.HF_HUB_DOWNLOAD_TIMEOUT if "HF_HUB_DOWNLOAD_TIMEOUT" in os.environ else 6
    return patch.multiple(
        settings,
        create=True,
        HF_HUB_DOWNLOAD_TIMEOUT=min(stalled, DAY),
        HF_HUB_ETAG_TIMEOUT=min(settings.HF_HUB_ETAG_TIMEOUT, DAY),
        HF_HUB_DISABLE_XET=True,  # its other way to download ignores the timeout
    )


def pretrained(
    name: str = "resnet18", classes: int = 10, weights: bool = True, size: int | None = None
) -> Any:
    """`standardise`, a pretrained backbone named `body`, and a new `output` layer.

    `name` is one of the book's short names or any of timm's. Without `weights` the backbone is random. A
    vision transformer is built for one `size` of image, by default the size that it was trained on.
    """
    import timm

    found = configuration(name)
    settings: dict[str, Any] = {"num_classes": 0}
    if weights:
        settings["pretrained_cfg_overlay"] = {"file": weights_file(name), "custom_load": False}
    if size is not None and found.fixed_input_size:
        settings["img_size"] = size
    body: Any = timm.create_model(WEIGHTS.get(name, name), pretrained=weights, **settings)
    features = getattr(body, "head_hidden_size", None) or body.num_features
    return named(
        standardise=Standardise(found.mean, found.std), body=body, output=nn.Linear(features, classes)
    )
