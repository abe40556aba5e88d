"""ImageNet backbones from timm's repositories on the Hugging Face Hub."""

from typing import Any

from pixel_adapt.errors import InputError

PREFIX = "timm://"


def timm_weights(address: str) -> dict[str, Any]:
    """The tensors of a model such as timm://resnet18.a1_in1k, under timm's names. It is downloaded once."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from safetensors.torch import load_file

    try:
        names = f"timm/{address.removeprefix(PREFIX)}", "model.safetensors"
        # With a cached copy, a training does not depend on the network.
        kept = try_to_load_from_cache(*names)
        return load_file(kept if isinstance(kept, str) else hf_hub_download(*names))
    except Exception as error:  # the Hub's client has errors of several libraries
        raise InputError(
            f"{address} could not be downloaded ({type(error).__name__}). Check the name and the connection, or give "
            "the path of a local copy."
        ) from error
