"""CUDA graphs, played on the CPU: a capture records torch's operators, and a replay reruns them in place.

So a Python value that a capture bakes in goes stale here as it would on a card. The last test needs one.
"""

import weakref
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from unittest.mock import Mock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ldm3d_blender.catalog import PANO, SR
from ldm3d_blender.engine.models import devices, graphs, loading
from ldm3d_blender.engine.models.cache import ModelCache
from ldm3d_blender.engine.pipelines import text_to_panorama
from ldm3d_blender.engine.sampling.guidance import conditioned
from ldm3d_blender.engine.sampling.loop import sample
from ldm3d_blender.engine.sampling.tiling import Batcher, Grid, tiled
from ldm3d_blender.errors import Cancelled
from ldm3d_blender.progress import SILENT
from ldm3d_blender.runtime.device_record import DeviceRecord
from ldm3d_blender.settings import GenerateSettings, MachineSettings, SamplingSettings
from tests.engine.checkpoints import tiny_pano, tiny_sr
from tests.engine.rig import Listener, at, load, noise, relative_error

THREE_STEPS = SamplingSettings(steps=3)
TRIAL = "cpu float32 graph"


class Tape(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.replays = [], 0

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        if operator is torch.ops.aten._local_scalar_dense.default:
            raise RuntimeError("operation not permitted when stream is capturing")
        result = operator(*arguments, **options or {})
        if not operator.is_view:
            self.calls.append((operator, arguments, options or {}, result))
        return result

    def replay(self):
        self.replays += 1
        for operator, arguments, options, result in self.calls:
            for old, new in zip(*map(tree_leaves, (result, operator(*arguments, **options))), strict=True):
                old.copy_(new)

    def pool(self):
        return 0, 1


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return tiny_pano(tmp_path_factory.mktemp("pano")), tiny_sr(tmp_path_factory.mktemp("sr"))


@pytest.fixture
def machine(folders, tmp_path):
    pano, sr = map(str, folders)
    return MachineSettings(
        device="cpu", offline=True, data_folder=str(tmp_path), pano_folder=pano, sr_folder=sr
    )


@pytest.fixture
def tapes(monkeypatch):
    """Weak references to every graph that was captured."""
    made = []

    @contextmanager
    def graph(tape, *_, **__):
        made.append(weakref.ref(tape))
        with tape:
            yield

    fakes = {"CUDAGraph": Tape, "graph": graph, "Stream": Mock, "current_stream": Mock, "stream": nullcontext}
    for name, fake in fakes.items():
        monkeypatch.setattr(torch.cuda, name, fake)
    monkeypatch.setattr(loading, "GRAPH_DEVICES", ("cpu",))
    monkeypatch.setattr(devices, "_fastest_safe", lambda kind: torch.float32)
    return made


def drawn(model, prompt="a hall", wrap="x", reporter=SILENT):
    denoiser = model.denoiser(prompt, "", 7, wrap=wrap, draft=True, reporter=reporter)
    return sample(denoiser, noise(1, 4, 8, 16).to(model.device.kind), model.schedule(THREE_STEPS)).cpu()


def test_replays_follow_the_step_the_prompt_and_the_wrap(machine, tapes):
    model = ModelCache(machine).load(PANO, THREE_STEPS, SILENT)
    for how in ("a hall", "x"), ("the sea", "x"), ("the sea", "none"):
        assert torch.equal(drawn(model, *how), drawn(replace(model, graphed=None), *how))
    # With and without guidance, for each wrap. A graph's first pass is replayed only to check it.
    assert [tape().replays for tape in tapes] == [4, 2, 2, 1]
    assert DeviceRecord.read(machine.data_path).faults == {TRIAL: ""}


def test_replays_follow_regional_prompts(machine, tapes):
    model = ModelCache(machine).load(PANO, THREE_STEPS, SILENT)
    for seed, name in enumerate(["a bed", "a lamp"]):
        regions = {name: (noise(8, 16, seed=seed) > 0).float()}
        found, expected = (
            each.denoiser("a hall", "", 7, regions=regions)(noise(1, 4, 8, 16), at(500))
            for each in (model, replace(model, graphed=None))
        )
        assert torch.equal(found, expected)
    assert [tape().replays for tape in tapes] == [2]


def test_tiles_are_replayed_and_few_graphs_are_kept(machine, tapes, monkeypatch):
    def tiles(model):
        denoiser = tiled(model.denoiser("sharp", label=20), Grid.covering((8, 160), "none"), Batcher(2))
        steered = conditioned(denoiser, noise(1, 4, 8, 160, seed=1))
        return sample(steered, noise(1, 4, 8, 160), model.schedule(THREE_STEPS))

    monkeypatch.setattr(graphs, "MOST_GRAPHS", 2)
    model = ModelCache(machine).load(SR, THREE_STEPS, SILENT)
    assert torch.equal(tiles(model), tiles(replace(model, graphed=None)))
    assert [tape().replays for tape in tapes] == [3, 3]
    sample(
        conditioned(model.denoiser("a"), noise(1, 4, 8, 8)), noise(1, 4, 8, 8), model.schedule(THREE_STEPS)
    )
    assert [tape() is None for tape in tapes] == [True, True, False]


@pytest.mark.parametrize(
    ("method", "fault", "remembered"),
    [
        (
            "__enter__",
            Mock(side_effect=RuntimeError("capture is not supported\nmore")),
            "capture is not supported",
        ),
        ("replay", Mock(side_effect=RuntimeError("launch failure")), "launch failure"),
        ("replay", lambda tape: None, "a replay was"),
        ("replay", lambda tape: tape.calls[-1][-1].fill_(torch.nan), "a replay was"),
        ("__enter__", Mock(side_effect=torch.OutOfMemoryError), None),
    ],
    ids=["no capture", "no replay", "stale", "NaN", "no memory"],
)
def test_any_failure_falls_back_to_eager(machine, tapes, monkeypatch, method, fault, remembered):
    monkeypatch.setattr(Tape, method, fault)
    for _ in range(2):
        model = ModelCache(machine).load(PANO, THREE_STEPS, SILENT)
        assert torch.equal(drawn(model), drawn(replace(model, graphed=None)))
    found = DeviceRecord.read(machine.data_path).faults.get(TRIAL)
    assert found.startswith(remembered) if remembered else found is None
    assert len(tapes) == (1 if remembered else 2)


def test_a_job_that_runs_out_of_memory_starts_again_without_graphs(machine, tapes):
    def job(model):
        latents = drawn(model)
        if any(tape() for tape in tapes):
            raise torch.OutOfMemoryError
        return latents

    assert ModelCache(machine).run(PANO, THREE_STEPS, SILENT, job).isfinite().all()
    assert len(tapes) == 2


def test_a_card_that_cannot_hold_every_weight_gets_no_graph(machine, tapes, monkeypatch):
    placement = loading._placement
    monkeypatch.setattr(loading, "_placement", lambda *given: replace(placement(*given), room=100_000))
    assert ModelCache(machine).load(PANO, THREE_STEPS, SILENT).graphed is None


def test_warming_up_captures_the_graph_that_generating_uses(machine, tapes, monkeypatch):
    monkeypatch.setattr(text_to_panorama, "LATENT_SHAPE", (1, 4, 8, 16))
    models = ModelCache(machine)
    text_to_panorama.warm_up(models.load(PANO, THREE_STEPS, SILENT), SILENT)
    text_to_panorama.generate(GenerateSettings(prompt="a hall", steps=2), models, SILENT)
    assert [tape().replays for tape in tapes] == [3]


def test_graphs_go_with_the_model(machine, tapes):
    models = ModelCache(machine)
    models.run(PANO, THREE_STEPS, SILENT, drawn)
    assert all(tape() for tape in tapes)
    models.release()
    assert tapes and not any(tape() for tape in tapes)


def test_cancel_is_heard_before_each_replay(machine, tapes):
    model = ModelCache(machine).load(PANO, THREE_STEPS, SILENT)
    drawn(model)
    before = tapes[0]().replays
    with pytest.raises(Cancelled):
        drawn(model, reporter=Listener(lambda _: tapes[0]().replays > before))
    assert tapes[0]().replays == before + 1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_on_a_card(machine, folders):
    models = ModelCache(replace(machine, device="cuda"))
    for prompt in "a hall", "the sea":
        found = models.run(PANO, THREE_STEPS, SILENT, lambda model, prompt=prompt: drawn(model, prompt))
        assert relative_error(found, drawn(load(folders[0]), prompt)) < 0.03
    faults = DeviceRecord.read(machine.data_path).faults
    assert [fault for trial, fault in faults.items() if trial.endswith("graph")] == [""]
