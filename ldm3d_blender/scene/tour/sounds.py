"""Sounds: a Speaker object is placed sound, or ambient sound if its Attenuation is 0."""

from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object, Scene
from mathutils import Vector

from ...errors import UserError
from ..blender.context import metres_per_unit
from . import stops

# What browsers decode.
MIME_TYPES = {
    ".mp3": "audio/mpeg",
    ".ogg": "audio/ogg",
    ".oga": "audio/ogg",
    ".opus": "audio/ogg",
    ".wav": "audio/wav",
    ".flac": "audio/flac",
    ".m4a": "audio/mp4",
    ".aac": "audio/aac",
}


def add_sound(scene: Scene, world: Object, path: Path, place: Vector, ambient: bool) -> Object:
    """A speaker at `place` that is heard in `world` alone. The file is packed into the .blend."""
    if path.suffix.lower() not in MIME_TYPES or not path.is_file():
        raise UserError(
            f"{path.name} is not a sound file that browsers play.", f"Choose one of: {', '.join(MIME_TYPES)}."
        )
    stops.refuse_linked(stops.stop_of(scene, world))
    speaker: Any = bpy.data.speakers.new(path.stem)
    speaker.sound = bpy.data.sounds.load(str(path))
    speaker.sound.pack()
    speaker.attenuation, speaker.distance_reference = float(not ambient), 1 / metres_per_unit(scene)
    obj = bpy.data.objects.new(path.stem, speaker)
    # Blender draws a speaker a whole unit wide.
    obj.scale = Vector.Fill(3, 0.2 / metres_per_unit(scene))
    stops.pin(scene, obj, world, place)
    return obj


def fault(obj: Object) -> str | None:
    """Why a speaker cannot be heard in an export."""
    speaker: Any = obj.data
    if speaker.muted or not speaker.sound:
        return "muted, or with no sound"
    if _path(speaker.sound).suffix.lower() not in MIME_TYPES:
        return "in a sound format that browsers do not play"
    if not (speaker.sound.packed_file or _path(speaker.sound).is_file()):
        return "with a missing sound file"
    return None


def read(scene: Scene, obj: Object) -> tuple[bytes, dict[str, Any]]:
    """A faultless speaker's file, and how it plays, as in docs/tours.md."""
    speaker: Any = obj.data
    sound = speaker.sound
    return bytes(sound.packed_file.data) if sound.packed_file else _path(sound).read_bytes(), {
        "mimeType": MIME_TYPES[_path(sound).suffix.lower()],
        "volume": speaker.volume,
        "ambient": speaker.attenuation == 0,
        "distance": speaker.distance_reference * metres_per_unit(scene),
    }


def _path(sound: Any) -> Path:
    return Path(bpy.path.abspath(sound.filepath, library=sound.library))
