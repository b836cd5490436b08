"""Outlining things with Segment Anything 2.1."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...imaging.arrays import Bytes, Floats
from ...panorama.objects.finding import Prompter
from ...panorama.objects.views import WideView

# Half of what it was trained on. That is a quarter of the work, and a panorama's view holds no more detail.
SIDE = 512
MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Sam:
    def __init__(self, folder: Path) -> None:
        import transformers

        library: Any = transformers
        library.logging.set_verbosity_error()
        library.logging.disable_progress_bar()
        config = library.Sam2Config.from_pretrained(folder)
        config.prompt_encoder_config.image_size = SIDE
        config.vision_config.backbone_feature_sizes = [[SIDE // stride] * 2 for stride in (4, 8, 16)]
        self.network = library.Sam2Model.from_pretrained(folder, config=config, dtype=torch.float32)

    @torch.no_grad()
    def encode(self, color: Bytes, view: WideView) -> Any:
        photo = (torch.from_numpy(view.photo(color, SIDE)) - torch.tensor(MEAN)) / torch.tensor(SPREAD)
        return self.network.get_image_embeddings(photo.permute(2, 0, 1)[None])

    @torch.no_grad()
    def decode(self, encoded: Any, places: Floats, kinds: list[int]) -> tuple[Floats, Floats]:
        points, labels = torch.from_numpy(places * SIDE)[None, None], torch.tensor(kinds)[None, None]
        answer = self.network(image_embeddings=encoded, input_points=points, input_labels=labels)
        return answer.pred_masks[0, 0].numpy(), answer.iou_scores[0, 0].numpy()
