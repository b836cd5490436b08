"""Installs the zip and uses it. Run by a Python that has bpy and nothing else."""

import argparse
import importlib
import importlib.util
import os
import shutil
import sys
import time
from pathlib import Path
from urllib.request import urlopen

import bpy

MODULE = "bl_ext.user_default.ldm3d_blender"


def absolute(path):
    return Path(path).absolute()


def ours(name):
    return importlib.import_module(f"{MODULE}.{name}")


def press(button, **arguments):
    started = time.monotonic()
    arguments = {name: str(value) if isinstance(value, Path) else value for name, value in arguments.items()}
    assert getattr(bpy.ops.ldm3d, button)(**arguments) == {"FINISHED"}
    print(f"{button}: {time.monotonic() - started:.0f} s", flush=True)


def export_alone(path):
    """Each world goes into its own file."""
    press("export", filepath=path)
    bpy.data.batch_remove([each for each in bpy.context.scene.objects if each.type == "MESH"])


def install(archive):
    for name in ("ldm3d_blender", "PIL", "segno", "cryptography", "uv", "torch"):
        assert importlib.util.find_spec(name) is None, f"{name} is installed already"
    bpy.ops.extensions.package_install_files(
        filepath=str(archive), repo="user_default", enable_on_install=True
    )
    assert MODULE in bpy.context.preferences.addons
    pillow = Path(importlib.import_module("PIL._imaging").__file__)
    assert pillow.is_relative_to(os.environ["BLENDER_USER_RESOURCES"])
    # The worker's libraries stay out of Blender's path, where they could clash with another add-on's.
    for name in ("cv2", "segno", "cryptography", "filelock"):
        assert importlib.util.find_spec(name) is None, name


def set_up(wheels, model):
    """With the uv in the zip and the real pins."""
    preferences = bpy.context.preferences.addons[MODULE].preferences
    preferences.wheels, preferences.pano_folder = str(wheels), str(model)
    machine = ours("addon.preferences").machine()
    assert machine.offline
    if "LDM3D_PYTHON" in os.environ:
        # The wheels are then empty ones, with no torch to test the device with.
        install_only = iter(ours("jobs.requests").Request("setup.install_runtime", (machine,)))
        ours("jobs.runner").Runner().run(install_only)
    else:
        press("set_up")
    assert ours("runtime.venv").state(machine.data_path) == "ready"
    assert any(machine.data_path.glob("runtime/cache/bin/uv*"))


def preview(world):
    # Another add-on's Pillow, ahead of ours on the path, must not hide the worker's libraries.
    other = shutil.copytree(Path(sys.modules["PIL"].__file__).parents[1], world.with_name("other"))
    sys.path.insert(0, str(other))
    sys.modules["PIL"].__spec__.origin = str(other / "PIL" / "__init__.py")
    settings, runner = ours("settings"), ours("jobs.runner").Runner()
    serving = ours("api.preview").serve(settings.MachineSettings(), world, settings.PreviewSettings(port=0))
    task = runner.start("", serving)
    while not (task.listening or task.is_over):
        runner.tick()
        time.sleep(0.05)
    assert task.listening, task.error
    with urlopen(task.listening.url) as page:
        assert b"<html" in page.read()
    with urlopen(task.listening.url.rstrip("/") + "/world.glb") as served:
        assert served.read() == world.read_bytes()
    runner.close()
    print("preview: served", flush=True)


def main():
    parser = argparse.ArgumentParser()
    for name in ("archive", "model", "--wheels", "--pins", "--fast", "--objects"):
        parser.add_argument(name, type=absolute)
    parser.add_argument("--pictures", type=absolute, nargs=2)
    parser.add_argument("--steps", type=int, default=2)
    parser.add_argument("--prompt", default="a quiet café")
    parser.add_argument("--output", type=absolute, default=Path.cwd())
    arguments = parser.parse_args()

    install(arguments.archive)
    # As a second Blender does when it loads factory settings.
    shutil.rmtree(Path(sys.modules["PIL"].__file__).parent, ignore_errors=True)
    press("load_example")
    export_alone(arguments.output / "example.glb")
    if arguments.pictures:
        press("import_panorama", filepath=arguments.pictures[0], depth_filepath=arguments.pictures[1])
        export_alone(arguments.output / "imported.glb")
    if arguments.pins:
        shutil.copyfile(arguments.pins, ours("runtime.venv").REQUIREMENTS)
    preferences = bpy.context.preferences.addons[MODULE].preferences
    preferences.fast_file, preferences.objects_folder = (
        str(arguments.fast or ""),
        str(arguments.objects or ""),
    )
    if arguments.wheels:
        set_up(arguments.wheels, arguments.model)
    press("generate", prompt=arguments.prompt, model=arguments.model, steps=arguments.steps, seed=1)
    (world,) = (each for each in bpy.context.scene.objects if each.type == "MESH")
    assert ours("scene.world.embedded").record(world).width == (4096 if arguments.fast else 1024)
    export_alone(arguments.output / "generated.glb")
    assert "torch" not in sys.modules
    preview(arguments.output / "generated.glb")

    bpy.ops.preferences.addon_disable(module=MODULE)
    assert not dir(bpy.ops.ldm3d)
    print("The extension works.", flush=True)
    # bpy as a module can crash or hang while it shuts down.
    os._exit(0)


main()
