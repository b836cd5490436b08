import platform
from pathlib import Path

import pytest
import torch

from ldm3d_blender.settings import MachineSettings
from scripts import benchmark, benchmark_contenders
from tests.engine.checkpoints import tiny_pano, tiny_sr


@pytest.mark.filterwarnings("ignore::FutureWarning")
@torch.no_grad()
def test_every_row_is_filled_from_a_real_run(tmp_path, monkeypatch):
    monkeypatch.setattr("ldm3d_blender.engine.pipelines.text_to_panorama.LATENT_SHAPE", (1, 4, 8, 16))
    monkeypatch.setattr(benchmark_contenders, "SR_SIDE", 64)
    folders, machine = (
        {"pano": tiny_pano(tmp_path / "pano"), "sr": tiny_sr(tmp_path / "sr")},
        MachineSettings(device="cpu"),
    )
    results = {
        name: getattr(benchmark_contenders, name)(folders[benchmark.CONTENDERS[name]], machine, 2)
        | benchmark_contenders.peak_memory(machine)
        for name in ("ours", "stock", "stock_bfloat16", "check", "sr_ours", "sr_stock")
    }
    table = benchmark.report(results)
    assert table.count("× |") == 11
    assert 0 < max(results["check"]["errors"]) < benchmark.MOST_ERROR
    assert "20 steps in place of 50" in table


@pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="AVX2 is x86's")
def test_the_avx2_cap_reaches_a_contender_and_rules_out_bfloat16(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(benchmark.SCRIPTS.parent))
    matmul = benchmark.measure("matmul", Path(), "cpu", 2, avx2=True)
    assert matmul["precision"] == "float32"
    assert benchmark.suitable(matmul, avx2=True) == ["ours", "stock", "check", "jobs", "sr_ours", "sr_stock"]


def test_a_card_gets_the_graphed_peers_and_jobs_are_shown_beside_another_checkouts():
    assert {"stock_graphed", "stock_compiled"} < set(benchmark.suitable({"kind": "cuda"}, avx2=False))
    jobs, other = ({"Upscale": {"Saving": each, "All": each, "CPU": 3}} for each in (1, 4))
    table = benchmark.report({"jobs": jobs, "other_jobs": other})
    assert "| Upscale | 1.00 s: 0.25 of 4.00 s | 3.00 s: 1.00 of 3.00 s | Saving 1.00 |" in table


def test_only_extrapolated_totals_are_marked():
    ours = {"step": 2.0, "image": 50.0, "draft": 20.0, "steps": 20, "extrapolated": True}
    stock = {"step": 8.0, "image": 420.0, "steps": 50, "extrapolated": True}
    table = benchmark.report({"ours": ours, "stock": stock})
    assert "| One guided step | 2 s | 8 s | 4.0× |" in table
    assert "| Second panorama, Standard | 50 s † | 420 s † | 8.4× |" in table
    assert "| Second panorama, Draft | 20 s | 420 s † | 21.0× |" in table
    assert "| One guided step | 2 s | – | – |" in benchmark.report({"ours": ours})
