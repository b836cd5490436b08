"""Runs inside the Blender under test: reports its state to a file, and runs set-up snippets left for it."""

import json
import os
import sys
import time
import traceback
from pathlib import Path

import bpy

FOLDER = Path(os.environ["LDM3D_PROBE"])
PACKAGE = "bl_ext.user_default.ldm3d_blender"
memory = {"tick": time.monotonic(), "longest_stall": 0.0, "busy_at": 0.0}


def state():
    session = sys.modules.get(f"{PACKAGE}.addon.session")
    tasks = session.runner.tasks if session else []
    if tasks:
        memory["busy_at"] = time.time()
    worlds = [obj for obj in bpy.data.objects if "ldm3d" in obj and obj.visible_get()]
    return {
        "time": time.time(),
        "busy_at": memory["busy_at"],
        "file": bpy.data.filepath,
        "mode": bpy.context.mode,
        "objects": sorted(bpy.data.objects.keys()),
        "images": [image.name for image in bpy.data.images],
        "worlds": [json.loads(obj["ldm3d"]["record"]) | {"faces": len(obj.data.polygons)} for obj in worlds],
        "tasks": [session.reason_to_wait(task) or str(task.status) for task in tasks if not task.listening],
        "is_serving": any(task.listening for task in tasks),
        "errors": [each.text for each in session.messages if each.is_error] if session else [],
        "has_torch": "torch" in sys.modules,
        "longest_stall": memory["longest_stall"],
    }


def tick():
    memory["longest_stall"] = max(memory["longest_stall"], time.monotonic() - memory["tick"])
    if (snippet := FOLDER / "snippet.py").exists():
        scope = {"bpy": bpy, "PACKAGE": PACKAGE, "memory": memory, "result": None}
        try:
            exec(snippet.read_text(encoding="utf-8"), scope)
        except Exception:  # noqa: BLE001 - handed to the driver, which fails with it
            scope["error"] = traceback.format_exc()
        (FOLDER / "answer.json").write_text(json.dumps([scope["result"], scope.get("error")]))
        snippet.unlink()
    (FOLDER / "state.tmp").write_text(json.dumps(state()))
    (FOLDER / "state.tmp").replace(FOLDER / "state.json")
    memory["tick"] = time.monotonic()
    return 0.05


bpy.app.timers.register(tick, first_interval=1, persistent=True)
