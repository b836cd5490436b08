"""The vision models that run as transformers' own classes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub.errors import StrictDataclassError
from torch import Tensor

from ...catalog import HubModel
from ...errors import UserError
from ...imaging.arrays import Floats
from .checkpoint import damaged
from .loading import UNREADABLE
from .memory import out_of_memory_advice

# ImageNet's, which these models' own preprocessors use.
MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def load_pretrained(
    kind: Any, folder: Path, published: HubModel, family: str, adjust: Callable[[Any], None] = lambda _: None
) -> Any:
    """The class `kind` in float32. `family` begins its `model_type`; `adjust` may change its config."""
    library: Any = transformers
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    try:
        values, _ = library.PreTrainedConfig.get_config_dict(folder, local_files_only=True)
        if not str(values.get("model_type")).startswith(family):
            name = " ".join(published.title.split()[:2])
            raise UserError(f"{folder} holds no {name} model.", f"Use {published.repo}, or one like it.")
        adjust(config := kind.config_class.from_pretrained(folder, local_files_only=True))
        with out_of_memory_advice("cpu"):
            network, found = kind.from_pretrained(
                folder, config=config, dtype=torch.float32, local_files_only=True, output_loading_info=True
            )
    except (*UNREADABLE, StrictDataclassError) as error:
        raise damaged(folder, "its files cannot be read") from error
    if found["missing_keys"]:
        raise damaged(folder, f"it lacks {min(found['missing_keys'])}")
    return network


def normalised(photo: Floats) -> Tensor:
    """A batch of one, from (height, width, 3) in [0, 1]."""
    return ((torch.from_numpy(photo) - torch.tensor(MEAN)) / torch.tensor(SPREAD)).permute(2, 0, 1)[None]
