"""Check and time our engine beside its peers, and whole jobs by stage, and print Markdown tables.

It uses the real models if they are downloaded, and otherwise full-size random weights, which cost the same.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchmark_picture import write_pair
from random_upscaler import write_upscaler

from ldm3d_blender.catalog import MODELS
from ldm3d_blender.engine.sampling.schedule import QUALITY_STEPS, REFERENCE_STEPS
from ldm3d_blender.jobs.environment import worker_environment
from ldm3d_blender.settings.machine import default_data_folder

SCRIPTS = Path(__file__).parent
# Each contender, and the model that it runs.
CONTENDERS = {
    "ours": "pano",
    "stock": "pano",
    "stock_bfloat16": "pano",
    "stock_graphed": "pano",
    "stock_compiled": "pano",
    "openvino": "pano",
    "check": "pano",
    "jobs": "pano",
    "sr_ours": "sr",
    "sr_stock": "sr",
}
# Holds oneDNN, torch's own kernels and MKL to the instructions of a CPU that has no AVX-512 and no bfloat16.
AVX2_CAP = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
# What the stock UNet does in one guided step at 1024×512.
STEP_FLOPS = 3.7e12
# A label; our contender and figure; the rival's.
ROWS = [
    ("One guided step", "ours", "step", "stock", "step"),
    ("One guided step, stock in bfloat16", "ours", "step", "stock_bfloat16", "step"),
    ("One guided step, stock UNet in a CUDA graph", "ours", "step", "stock_graphed", "step"),
    ("One guided step, stock UNet compiled, in a graph", "ours", "step", "stock_compiled", "step"),
    ("Decode", "ours", "decode", "stock", "decode"),
    ("Load", "ours", "load", "stock", "load"),
    ("First panorama, Standard, with loading", "ours", "first", "stock", "first"),
    ("Second panorama, Standard", "ours", "image", "stock", "image"),
    ("Second panorama, Draft", "ours", "draft", "stock", "image"),
    ("Peak RAM, generating", "ours", "ram", "stock", "ram"),
    ("Peak GPU memory, generating", "ours", "gpu_memory", "stock", "gpu_memory"),
    ("Upscaling, one step for 512×512 of output", "sr_ours", "step", "sr_stock", "step"),
    ("Upscaling, 512×512 of output at equal steps", "sr_ours", "tile", "sr_stock", "tile"),
    ("Peak RAM, upscaling", "sr_ours", "ram", "sr_stock", "ram"),
    ("Peak GPU memory, upscaling", "sr_ours", "gpu_memory", "sr_stock", "gpu_memory"),
]
TOTALS = "first", "image", "tile"
# Relative. bfloat16 rounds to about 0.01, and float16 to about 0.002.
MOST_ERROR = 0.03

Results = dict[str, dict[str, Any]]


def measure(contender: str, folder: Path, device: str, steps: int, avx2: bool = False) -> dict[str, Any]:
    """Only our own path gets the worker's environment, which is part of what is being measured."""
    environment = worker_environment() if contender.endswith("ours") else dict(os.environ)
    arguments = SCRIPTS / "benchmark_contenders.py", contender, folder, device, steps
    return figures_of(contender, arguments, environment | (AVX2_CAP if avx2 else {}))


def measure_jobs(folder: Path, device: str, steps: int, given: argparse.Namespace, scratch: Path) -> Results:
    """In this checkout, and in the one that it is compared with."""
    fast = given.fast or write_upscaler(scratch / "fast.pth")
    files = fast, write_upscaler(scratch / "bare.pth", 0, 4), *(given.picture or write_pair(1024, scratch))
    paths = [each.absolute() for each in (folder, *files)]
    arguments = SCRIPTS / "benchmark_jobs.py", *paths, device, min(steps, QUALITY_STEPS["standard"])
    environment = dict(os.environ) | (AVX2_CAP if given.avx2 else {})
    checkouts = {"jobs": SCRIPTS.parent} | ({"other_jobs": given.against} if given.against else {})
    return {
        name: figures_of(name, arguments, environment | {"PYTHONPATH": str(checkout.absolute())})
        for name, checkout in checkouts.items()
    }


def figures_of(contender: str, arguments: Iterable[object], environment: dict[str, str]) -> dict[str, Any]:
    print(f"Timing {contender}…", file=sys.stderr)
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        print(f"{contender} failed with exit code {done.returncode}, and is left out.", file=sys.stderr)
        return {}
    return dict(json.loads(done.stdout.splitlines()[-1]))


def suitable(matmul: dict[str, Any], avx2: bool) -> list[str]:
    """The contenders worth running on the machine that `matmul` describes."""
    able = {
        # Where it is emulated, a step takes minutes.
        "stock_bfloat16": matmul.get("precision") == "bfloat16",
        "stock_graphed": matmul.get("kind") == "cuda",
        "stock_compiled": matmul.get("kind") == "cuda",
        # It has its own copy of oneDNN, and kernels that the cap does not reach.
        "openvino": not avx2
        and matmul.get("kind") == "cpu"
        and importlib.util.find_spec("openvino") is not None,
    }
    return [name for name in CONTENDERS if able.get(name, True)]


def model_folder(kind: str, given: Path | None, scratch: Path) -> Path:
    if given:
        return given
    if MODELS[kind].is_downloaded(default_data_folder()):
        return MODELS[kind].folder(default_data_folder())
    if not (scratch / kind).exists():
        print(f"Writing random {kind} weights…", file=sys.stderr)
        subprocess.run([sys.executable, SCRIPTS / "random_checkpoint.py", kind, scratch / kind], check=True)
    return scratch / kind


def cell(figures: dict[str, Any], name: str) -> str:
    if name not in figures:
        return "–"
    if name in ("ram", "gpu_memory"):
        return f"{figures[name] / 1e9:.2f} GB"
    seconds = f"{figures[name]:.0f} s" if figures[name] >= 100 else f"{figures[name]:.3g} s"
    return seconds + (" †" if name in TOTALS and figures["extrapolated"] else "")


def report(results: Results) -> str:
    lines = ["| | Ours | Stock | Gain |", "|---|---|---|---|"]
    for label, us, our_name, them, their_name in ROWS:
        ours, theirs = results.get(us, {}), results.get(them, {})
        if their_name in theirs or (our_name in ours and not them.startswith("stock_")):
            both = our_name in ours and their_name in theirs
            gain = f"{theirs[their_name] / ours[our_name]:.1f}×" if both else "–"
            lines.append(f"| {label} | {cell(ours, our_name)} | {cell(theirs, their_name)} | {gain} |")
    return "\n".join([*lines, "", *job_table(results), *(f"- {note}" for note in notes(results))])


def job_table(results: Results) -> list[str]:
    lines = ["| Job | On the clock | Worker's CPU | By stage, in seconds |", "|---|---|---|---|"]
    for job, stages in results.get("jobs", {}).items():
        other = results.get("other_jobs", {}).get(job)
        totals = [
            f"{stages[name]:.2f} s"
            + (f": {stages[name] / other[name]:.2f} of {other[name]:.2f} s" if other else "")
            for name in ("All", "CPU")
        ]
        parts = (f"{name} {seconds:.2f}" for name, seconds in stages.items() if name not in ("All", "CPU"))
        lines.append(f"| {' | '.join([job, *totals, ', '.join(parts)])} |")
    return [*lines, ""] if results.get("jobs") else []


def notes(results: Results) -> list[str]:
    ours, stock, openvino, matmul = (results.get(name) for name in ("ours", "stock", "openvino", "matmul"))
    found = []
    if any(figures.get("extrapolated") for figures in results.values()):
        found.append("† Extrapolated from the steps that were timed.")
    if ours and stock:
        found.append(
            f"Standard gains {stock['step'] / ours['step']:.1f}× on each step, and "
            f"{stock['steps'] / ours['steps']:.1f}× from taking "
            f"{ours['steps']} steps in place of {stock['steps']}."
        )
    if openvino:
        beside = f", {openvino['step'] / ours['step']:.2f}× as long as ours" if ours else ""
        found.append(f"OpenVINO takes {cell(openvino, 'step')} for a guided step{beside}.")
    if check := results.get("check"):
        step, decode = check["errors"]
        found.append(f"Against diffusers in float32, a step is {step:.2%} off, and a decode {decode:.2%}.")
        found += [f"{trial}: {verdict}." for trial, verdict in check["verdicts"].items()]
        found += [f"Attention kernel: {check['attention']}."] if check["attention"] else []
    if matmul:
        found.append(
            f"Machine: {matmul['machine']}. It multiplies matrices at {matmul['flops'] / 1e9:,.0f} GFLOP/s, "
            f"at which the stock step's {STEP_FLOPS / 1e12} TFLOP would take "
            f"{STEP_FLOPS / matmul['flops']:.3g} s."
        )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, help="time only these")
    parser.add_argument("--steps", type=int, help="steps to time. Default: 3 on a CPU, and all on a GPU")
    parser.add_argument("--device", default="auto", choices=["auto", "cuda", "xpu", "mps", "cpu"])
    parser.add_argument("--avx2", action="store_true", help="run on the CPU, as if it had nothing past AVX2")
    parser.add_argument("--pano", type=Path, help="a folder that holds LDM3D-pano, or random weights like it")
    parser.add_argument("--sr", type=Path, help="the same for LDM3D-SR")
    parser.add_argument("--fast", type=Path, help="the Fast upscaler's file; default: random weights")
    text = "a 1024×512 panorama for the jobs to upscale; default: the example"
    parser.add_argument("--picture", type=Path, nargs=2, metavar=("COLOR", "DEPTH"), help=text)
    parser.add_argument("--against", type=Path, help="another checkout, whose jobs are timed too")
    arguments = parser.parse_args()
    if arguments.steps is not None and arguments.steps < 2:
        parser.error("the first step warms up, so --steps must be at least 2")
    device = "cpu" if arguments.avx2 else arguments.device
    results = {"matmul": measure("matmul", Path(), device, 0, arguments.avx2)}
    device = results["matmul"].get("kind", device)
    steps = arguments.steps or (3 if device == "cpu" else REFERENCE_STEPS)
    # Not in the system's temporary folder, which may be RAM.
    with tempfile.TemporaryDirectory(prefix="benchmark-", dir=Path.cwd()) as scratch:
        for name in arguments.only or suitable(results["matmul"], arguments.avx2):
            kind = CONTENDERS[name]
            folder = model_folder(kind, getattr(arguments, kind), Path(scratch))
            if name == "jobs":
                results |= measure_jobs(folder, device, steps, arguments, Path(scratch))
            else:
                results[name] = measure(name, folder, device, steps, arguments.avx2)
    print(report(results))
    is_right = all(error < MOST_ERROR for error in results.get("check", {}).get("errors", []))
    sys.exit(0 if is_right and all(results.values()) else 1)


if __name__ == "__main__":
    main()
