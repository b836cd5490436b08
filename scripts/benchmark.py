"""Time our engine beside the stock pipeline, OpenVINO and the machine's limit, and print a Markdown table.

It uses the real models if they are downloaded, and otherwise full-size random weights, which cost the same.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from ldm3d_blender.catalog import MODELS
from ldm3d_blender.jobs.environment import worker_environment
from ldm3d_blender.settings.machine import default_data_folder

SCRIPTS = Path(__file__).parent
# Each contender, and the model that it runs.
CONTENDERS = {
    "ours": "pano",
    "stock": "pano",
    "stock_bfloat16": "pano",
    "openvino": "pano",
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

Results = dict[str, dict[str, Any]]


def measure(contender: str, folder: Path, device: str, steps: int, avx2: bool = False) -> dict[str, Any]:
    """Only our own path gets the worker's environment, which is part of what is being measured."""
    print(f"Timing {contender}…", file=sys.stderr)
    command = [
        sys.executable,
        str(SCRIPTS / "benchmark_contenders.py"),
        contender,
        str(folder),
        device,
        str(steps),
    ]
    environment = worker_environment() if contender.endswith("ours") else dict(os.environ)
    environment |= AVX2_CAP if avx2 else {}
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
        # It has its own copy of oneDNN, and kernels that the cap does not reach.
        "openvino": not avx2 and importlib.util.find_spec("openvino") is not None,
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
        if their_name in theirs or (our_name in ours and them != "stock_bfloat16"):
            both = our_name in ours and their_name in theirs
            gain = f"{theirs[their_name] / ours[our_name]:.1f}×" if both else "–"
            lines.append(f"| {label} | {cell(ours, our_name)} | {cell(theirs, their_name)} | {gain} |")
    return "\n".join([*lines, "", *(f"- {note}" for note in notes(results))])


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
    parser.add_argument("--steps", type=int, default=3, help="steps to time; 50 runs everything in full")
    parser.add_argument("--device", default="auto", choices=["auto", "cuda", "xpu", "mps", "cpu"])
    parser.add_argument("--avx2", action="store_true", help="run on the CPU, as if it had nothing past AVX2")
    parser.add_argument("--pano", type=Path, help="a folder that holds LDM3D-pano, or random weights like it")
    parser.add_argument("--sr", type=Path, help="the same for LDM3D-SR")
    arguments = parser.parse_args()
    if arguments.steps < 2:
        parser.error("the first step warms up, so --steps must be at least 2")
    device = "cpu" if arguments.avx2 else arguments.device
    results = {"matmul": measure("matmul", Path(), device, arguments.steps, arguments.avx2)}
    # Not in the system's temporary folder, which may be RAM.
    with tempfile.TemporaryDirectory(prefix="benchmark-", dir=Path.cwd()) as scratch:
        for name in arguments.only or suitable(results["matmul"], arguments.avx2):
            kind = CONTENDERS[name]
            folder = model_folder(kind, getattr(arguments, kind), Path(scratch))
            results[name] = measure(name, folder, device, arguments.steps, arguments.avx2)
    print(report(results))
    sys.exit(0 if all(results.values()) else 1)


if __name__ == "__main__":
    main()
