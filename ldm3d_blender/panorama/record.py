"""panorama.json: writing it, and reading every format of it. See docs/formats.md."""

import json
from dataclasses import asdict, dataclass, fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin

from ..errors import UserError
from .rgbd import VIEWPOINT_TITLE, DepthMeaning, Facts, Origin

T = TypeVar("T")

FORMAT_VERSION = 3
RECORD = "panorama.json"


@dataclass(frozen=True)
class Record:
    projection: Literal["equirectangular", "flat"]
    width: int
    height: int
    meaning: DepthMeaning
    origin: Origin
    created: str
    facts: Facts


def record_file(record: Record) -> bytes:
    """The file gets shared, so it has the model's name and never its path."""
    values: dict[str, Any] = {"format": FORMAT_VERSION} | asdict(record)
    settings = values["origin"]["settings"]
    if settings.get("model"):
        settings["model"] = record.origin.model
    return (json.dumps(values, indent=2, ensure_ascii=False) + "\n").encode(errors="replace")


def parse_record(data: bytes, folder: Path) -> Record:
    """`folder` is only for naming it in an error."""
    try:
        values = json.loads(data)
        if values["format"] > FORMAT_VERSION:
            raise UserError(f"{folder} was made by a newer LDM3D for Blender.", "Update the extension.")
        if values["format"] < 3:
            _migrate(values)
        record = _typed(Record, {each.name: values[each.name] for each in fields(Record)})
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise damaged(folder, RECORD) from error
    metres, covered = record.meaning.metres, record.facts.covered
    if (metres is not None and not metres > 0) or (covered is not None and len(covered) != 4):
        raise damaged(folder, RECORD)
    return record


def damaged(folder: Path, name: str) -> UserError:
    return UserError(
        f"{folder} is not a whole panorama folder: {name} is missing or damaged.",
        "Choose another folder, or import the colour and depth pictures as files.",
    )


def _migrate(values: dict[str, Any]) -> None:
    """Formats 1 and 2 keep the facts among the origin's settings."""
    origin = values["origin"] = asdict(Origin()) | values["origin"]
    operation, title, prompt, settings = (origin[key] for key in ("operation", "title", "prompt", "settings"))
    # Format 1 gave a repaint its region's prompt, and left the place's in the title.
    is_inherited = prompt and operation in ("repaint", "upscale", "estimate")
    if is_inherited and title not in ("", VIEWPOINT_TITLE, " ".join(prompt.split())):
        prompt = title
    pose = {"eye": settings.get("eye"), "heading": settings.get("heading"), "marker": settings.get("spot")}
    values["facts"] = {
        "prompt": prompt,
        "has_depth": "dome" not in (operation, settings.get("enlarges")),
        "covered": settings.get("covered"),
        "upscaler": settings.get("upscaler", ""),
        "pose": pose if "eye" in settings else None,
        "offset": settings["spot"] if isinstance(settings.get("spot"), list) else None,
    }
    is_repair = "repair" in settings
    origin["keeps_shape"] = (
        is_repair or operation in ("upscale", "repaint") or bool(settings.get("keep_shape"))
    )
    if is_repair:
        # An upscale has passed its source's settings on.
        holder, key = (settings, "enlarges") if "enlarges" in settings else (origin, "operation")
        holder[key] = f"fix_{settings['repair']}"


def _typed(kind: type[T], value: Any) -> T:
    """A value from JSON as the annotation `kind`. Raises TypeError or ValueError if it is not one."""
    outer, inner = get_origin(kind), get_args(kind)
    result: Any = value
    if outer is UnionType:
        result = None if value is None else _typed(inner[0], value)
    elif is_dataclass(kind):
        kinds: dict[str, Any] = {each.name: each.type for each in fields(kind)}
        result = kind(**{name: _typed(kinds[name], item) for name, item in value.items()})
    elif outer is tuple:
        each = inner[:1] * len(value) if ... in inner else inner
        result = tuple(_typed(*pair) for pair in zip(each, value, strict=True))
    elif outer is Literal:
        if value not in inner:
            raise ValueError(value)
    elif not isinstance(value, int | float if kind is float else outer or kind):
        raise TypeError(value)
    typed: T = result
    return typed
