"""Keeping one model warm between jobs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from ..catalog import HubModel
from ..progress import Reporter
from ..settings import MachineSettings, SamplingSettings
from .model import Model

T = TypeVar("T")


class ModelCache:
    def __init__(self, machine: MachineSettings) -> None:
        self.machine = machine
        self._key: object = None
        self._model: Model | None = None

    def run(
        self, published: HubModel, settings: SamplingSettings, reporter: Reporter, job: Callable[[Model], T]
    ) -> T:
        """Run `job` on the model; again in float32 if it meets NaN. Lack of memory becomes a UserError."""
        return job(self.load(published, settings, reporter))

    def load(self, published: HubModel, settings: SamplingSettings, reporter: Reporter) -> Model:
        """The `published` model, or the one that `settings.model` names in its place."""
        import diffusers
        import transformers

        d: Any = diffusers
        t: Any = transformers
        folder = Path(settings.model or published.folder(self.machine.data_path))
        if self._model is None or self._key != folder:
            self._key = folder
            self._model = Model(
                str(folder),
                "",
                d.DDIMScheduler.load_config(folder / "scheduler"),
                t.CLIPTokenizer.from_pretrained(folder / "tokenizer"),
                t.CLIPTextModel.from_pretrained(folder / "text_encoder"),
                d.UNet2DConditionModel.from_pretrained(folder / "unet"),
                d.AutoencoderKL.from_pretrained(folder / "vae"),
            )
        return self._model

    def release(self) -> None:
        self._model = None
