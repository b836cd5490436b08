"""One contender of benchmark.py, in a process of its own. Prints its timings, in seconds, as JSON.

python scripts/benchmark_contenders.py CONTENDER MODEL_FOLDER DEVICE STEPS
"""

import json
import statistics
import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from time import perf_counter as now
from typing import Any

import diffusers
import psutil
import torch
import transformers
from benchmark_picture import middle

from ldm3d_blender.catalog import PANO, SR
from ldm3d_blender.engine.models import devices
from ldm3d_blender.engine.models.cache import ModelCache
from ldm3d_blender.engine.pipelines import text_to_panorama
from ldm3d_blender.engine.pipelines.text_to_panorama import generate
from ldm3d_blender.engine.pipelines.upscale.pictures import upscale
from ldm3d_blender.engine.sampling.schedule import QUALITY_STEPS, REFERENCE_STEPS, Step
from ldm3d_blender.progress import SILENT, Reporter, Unit
from ldm3d_blender.runtime.device_record import DeviceRecord
from ldm3d_blender.settings import GenerateSettings, MachineSettings, SamplingSettings, UpscaleSettings

PROMPT = "360 view of a large bedroom"
STANDARD_STEPS = QUALITY_STEPS["standard"]
# The size that LDM3D-SR was trained to make, where the published loop is at its most efficient.
SR_SIDE = 512

Figures = dict[str, Any]
_diffusers: Any = diffusers
_transformers: Any = transformers


def timed(work: Callable[[], object]) -> float:
    start = now()
    work()
    return now() - start


def typical_step(ends: list[float]) -> float:
    """From when each step ended. The first has no start here, and so its warming up is left out."""
    return statistics.median(later - earlier for earlier, later in pairwise(ends))


class Stopwatch(Reporter):
    def __init__(self) -> None:
        self.step_ends: list[float] = []
        self.decode_start = 0.0

    def progress(self, stage: str, done: float = 0, total: float = 0, unit: Unit = "steps") -> None:
        if stage == "Generating" and done:
            self.step_ends.append(now())
        elif stage == "Decoding":
            self.decode_start = now()


def matmul(folder: Path, machine: MachineSettings, steps: int) -> Figures:
    device = devices.choose(machine)
    side = 2048 if device.kind == "cpu" else 8192
    matrix = torch.randn(side, side).to(device.kind, device.dtype)
    best = min(timed(lambda: (matrix @ matrix)[0, 0].item()) for _ in range(10))
    return {
        "flops": 2 * side**3 / best,
        "kind": device.kind,
        "precision": device.precision,
        "machine": f"{device.name}, {device.precision}, torch {torch.__version__}",
    }


def ours(folder: Path, machine: MachineSettings, steps: int) -> Figures:
    models, watch = ModelCache(machine), Stopwatch()
    settings = GenerateSettings(prompt=PROMPT, seed=1, model=str(folder), steps=min(steps, STANDARD_STEPS))
    load = timed(lambda: models.load(PANO, settings, SILENT))
    first = timed(lambda: generate(settings, models, watch))
    decode, step = now() - watch.decode_start, typical_step(watch.step_ends)
    second = timed(lambda: generate(replace(settings, prompt=f"{PROMPT} at night"), models, SILENT))
    draft = timed(lambda: generate(replace(settings, quality="draft", steps=0), models, SILENT))
    rest = (STANDARD_STEPS - settings.steps) * step
    images = {"first": load + first + rest, "image": second + rest, "draft": draft, "extrapolated": rest > 0}
    return images | {"load": load, "step": step, "decode": decode, "steps": STANDARD_STEPS}


def _published_parts(
    folder: Path, machine: MachineSettings, cpu_dtype: torch.dtype = torch.float32
) -> dict[str, Any]:
    kind = devices.choose(machine).kind
    dtype = cpu_dtype if kind == "cpu" else torch.float16
    return {
        "vae": _diffusers.AutoencoderKL.from_pretrained(folder / "vae", torch_dtype=dtype).to(kind),
        "unet": _diffusers.UNet2DConditionModel.from_pretrained(folder / "unet", torch_dtype=dtype).to(kind),
        "text_encoder": _transformers.CLIPTextModel.from_pretrained(folder / "text_encoder").to(kind, dtype),
        "tokenizer": _transformers.CLIPTokenizer.from_pretrained(folder / "tokenizer"),
        "scheduler": _diffusers.DDIMScheduler.from_pretrained(folder / "scheduler"),
    }


def stock(
    folder: Path, machine: MachineSettings, steps: int, cpu_dtype: torch.dtype = torch.float32
) -> Figures:
    """diffusers' own pipeline, with the settings of the model's card."""
    start, ends, steps = now(), [], min(steps, REFERENCE_STEPS)
    unwanted = {"safety_checker": None, "feature_extractor": None, "image_encoder": None}
    pipeline = _diffusers.StableDiffusionLDM3DPipeline(
        **_published_parts(folder, machine, cpu_dtype), **unwanted
    )
    pipeline.set_progress_bar_config(disable=True)
    load = now() - start

    def on_step(pipeline: Any, index: int, timestep: Any, tensors: dict[str, Any]) -> dict[str, Any]:
        # Reading a value waits for a GPU to finish.
        tensors["latents"].sum().item()
        ends.append(now())
        return tensors

    card = {"width": 1024, "height": 512, "guidance_scale": 7, "num_inference_steps": steps}
    first = timed(lambda: pipeline(PROMPT, output_type="np", callback_on_step_end=on_step, **card))
    decode, step = now() - ends[-1], typical_step(ends)
    rest = (REFERENCE_STEPS - steps) * step
    images = {"first": load + first + rest, "image": REFERENCE_STEPS * step + decode, "extrapolated": True}
    return images | {"load": load, "step": step, "decode": decode, "steps": REFERENCE_STEPS}


def stock_bfloat16(folder: Path, machine: MachineSettings, steps: int) -> Figures:
    """The same pipeline at our precision, for a CPU that has the instructions."""
    return stock(folder, machine, steps, torch.bfloat16)


def stock_graphed(folder: Path, machine: MachineSettings, steps: int, compiles: bool = False) -> Figures:
    """The stock UNet alone, unwrapped, in float16, replayed as a CUDA graph."""
    unet = _diffusers.UNet2DConditionModel.from_pretrained(folder / "unet", torch_dtype=torch.float16).cuda()
    latents, text = torch.randn(2, 4, 64, 128), torch.randn(2, 77, unet.config.cross_attention_dim)
    inputs = latents.cuda().half(), torch.tensor(500.0).cuda(), text.cuda().half()
    if compiles:
        torch.backends.cudnn.benchmark = True
        unet.to(memory_format=torch.channels_last).fuse_qkv_projections()
        unet = torch.compile(unet, fullgraph=True, dynamic=False)
    cuda: Any = torch.cuda
    graph, stream, ends = cuda.CUDAGraph(), cuda.Stream(), []
    cuda.synchronize()
    with cuda.stream(stream):
        for _ in range(3):
            unet(*inputs, return_dict=False)
    with cuda.graph(graph, stream=stream):
        unet(*inputs, return_dict=False)
    for _ in range(STANDARD_STEPS):
        graph.replay()
        cuda.synchronize()
        ends.append(now())
    return {"step": typical_step(ends)}


def stock_compiled(folder: Path, machine: MachineSettings, steps: int) -> Figures:
    """The same after torch.compile, with fused QKV. It needs a C compiler."""
    return stock_graphed(folder, machine, steps, compiles=True)


def check(folder: Path, machine: MachineSettings, steps: int) -> Figures:
    """Our relative errors against diffusers in float32. The step is a replay, if graphs are in use."""
    model = ModelCache(machine).load(PANO, SamplingSettings(model=str(folder)), SILENT)
    kind, generator = model.device.kind, torch.Generator().manual_seed(0)
    first, latents = torch.randn(2, *text_to_panorama.LATENT_SHAPE, generator=generator).to(kind)
    model.denoiser("another prompt")(first, Step(0, 1, 900, 1, 0))
    ours = model.denoiser(PROMPT)(latents, Step(0, 1, 500, 1, 0)), model.decode(latents * model.vae.scale)
    unet = _diffusers.UNet2DConditionModel.from_pretrained(folder / "unet").to(kind)
    vae = _diffusers.AutoencoderKL.from_pretrained(folder / "vae").to(kind)
    text = model.text.encode(PROMPT, SILENT).float().to(kind)
    theirs = unet(latents, 500, text).sample, (vae.decode(latents).sample.cpu() / 2 + 0.5).clamp(0, 1)
    errors = [float((each - right).norm() / right.norm()) for each, right in zip(ours, theirs, strict=True)]
    verdicts = DeviceRecord.read(machine.data_path).verdicts()
    return {"errors": errors, "attention": model.device.attention, "verdicts": verdicts}


def openvino(folder: Path, machine: MachineSettings, steps: int) -> Figures:
    """The stock UNet, unwrapped, compiled for this one size in the precision that OpenVINO prefers."""
    library: Any = __import__("openvino")
    unet = _diffusers.UNet2DConditionModel.from_pretrained(folder / "unet")
    unet.forward = lambda *inputs, whole=unet.forward: whole(*inputs).sample
    text, timestep = torch.randn(2, 77, unet.config.cross_attention_dim), torch.tensor([500.0])
    inputs = [each.numpy() for each in (torch.randn(2, 4, 64, 128), timestep, text)]
    traced = torch.jit.trace(unet, (torch.randn(2, 4, 8, 16), timestep, text), check_trace=False)  # type: ignore[no-untyped-call]
    graph = library.convert_model(traced, input=[each.shape for each in inputs])
    options = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": torch.get_num_threads()}
    compiled, ends = library.Core().compile_model(graph, "CPU", options), []
    for _ in range(min(steps, STANDARD_STEPS)):
        compiled(inputs)
        ends.append(now())
    return {"step": typical_step(ends)}


def sr_ours(folder: Path, machine: MachineSettings, steps: int) -> Figures:
    """A tileable picture: its one tile overlaps itself on every side, as tiles of a large picture do."""
    models, steps = ModelCache(machine), min(steps, STANDARD_STEPS)
    source = middle(SR_SIDE // 4)
    settings = UpscaleSettings(seed=1, model=str(folder), wrap="xy")
    models.load(SR, settings, SILENT)

    def seconds(count: int) -> float:
        return timed(lambda: upscale(source, replace(settings, steps=count), models, SILENT))

    # The first run warms up.
    _, one, several = seconds(1), seconds(1), seconds(steps)
    step = (several - one) / (steps - 1)
    return {
        "step": step,
        "tile": several + (STANDARD_STEPS - steps) * step,
        "extrapolated": steps < STANDARD_STEPS,
    }


def sr_stock(folder: Path, machine: MachineSettings, steps: int) -> Figures:
    """The published upscaling pipeline no longer imports; these are the calls that it makes."""
    parts, steps = _published_parts(folder, machine), min(steps, STANDARD_STEPS)
    unet, vae, scheduler = parts["unet"], parts["vae"], parts["scheduler"]
    start, ends = now(), []
    tokens = parts["tokenizer"](["", UpscaleSettings.prompt], padding="max_length", return_tensors="pt")
    text = parts["text_encoder"](tokens.input_ids.to(unet.device))[0]
    condition = vae.encode(torch.rand(1, 4, SR_SIDE, SR_SIDE).to(text)).latent_dist.sample() * 0.18215
    latents, labels = torch.randn_like(condition), torch.tensor([20, 20], device=unet.device)
    scheduler.set_timesteps(steps)
    for timestep in scheduler.timesteps:
        both = torch.cat([latents, condition], dim=1).repeat(2, 1, 1, 1)
        avoided, wanted = unet(both, timestep, text, class_labels=labels).sample.chunk(2)
        latents = scheduler.step(avoided + 9 * (wanted - avoided), timestep, latents).prev_sample
        latents.sum().item()
        ends.append(now())
    vae.decode(latents / 0.18215).sample.cpu()
    step = typical_step(ends)
    tile = now() - start + (STANDARD_STEPS - steps) * step
    return {"step": step, "tile": tile, "extrapolated": steps < STANDARD_STEPS}


def peak_memory(machine: MachineSettings) -> Figures:
    kind = devices.choose(machine).kind
    on_gpu = {"gpu_memory": getattr(torch, kind).max_memory_reserved()} if kind in ("cuda", "xpu") else {}
    return on_gpu | {"ram": peak_ram()}


def peak_ram() -> int:
    """Bytes, over the life of this process."""
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    name, folder, device, steps = sys.argv[1:]
    machine = MachineSettings(device=device, offline=True)
    warnings.simplefilter("ignore")
    for library in (_diffusers, _transformers):
        library.logging.set_verbosity_error()
        library.logging.disable_progress_bar()
    with torch.no_grad():
        figures = globals()[name](Path(folder), machine, int(steps))
    print(json.dumps(figures | peak_memory(machine)))


if __name__ == "__main__":
    main()
