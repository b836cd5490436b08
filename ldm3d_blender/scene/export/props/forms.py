"""The short list of node setups that Blender's glTF exporter writes exactly. All else is baked.

What feeds a socket is spelled as a form, such as "color*k" for an sRGB picture times a constant. A constant
is 1, k between 0 and 1, or K beyond. Colours are multiplied by *, and numbers by &.
"""

import re
from typing import Any

import numpy as np

from ...blender import pixels
from ...blender.nodes import source_of

_ANY = "[1kK]"
_TINTED = r"[1k]|(color|colors|color\*colors)(\*[1k])?"
_OPACITY = r"[1k]|(alpha|data|alphas|alpha&alphas)(&[1k])?"
_ALPHA = r"X|ROUND\((X)\)|GREATER_THAN\((X),k\)|SUBTRACT\(1,LESS_THAN\((X),k\)\)".replace("X", _OPACITY)
_SHARE = r"[1k]|(data|RGB\(data\))(&[1k])?"
_UV = rf"(UV|POINT\(UV,{_ANY},{_ANY},{_ANY}\)|k)"
# The inputs of a Principled BSDF. Any other must be a constant or a plain picture.
_INPUTS = {
    "Base Color": _TINTED,
    "Alpha": _ALPHA,
    "Roughness": _SHARE,
    "Metallic": _SHARE,
    "Emission Color": r"[1k]|color(\*[1k])?",
    "Emission Strength": _ANY,
    "Normal": rf"k|TANGENT\({_ANY},data\)",
}
_OTHER_INPUT = rf"{_ANY}|color|alpha|{_SHARE}|{_INPUTS['Normal']}"
_GLOW, _CLEAR = rf"EMISSION\(({_TINTED}),1\)", r"BSDF_TRANSPARENT\(1\)"
_UNLIT = rf"color|BACKGROUND\(({_TINTED}),1\)|MIX_SHADER\(Is Camera Ray,({_CLEAR}|{_GLOW}),{_GLOW}\)"
# Whole surfaces, besides a Principled BSDF.
_SURFACES = (
    rf"{_UNLIT}|MIX_SHADER\(({_ALPHA}),{_CLEAR},({_UNLIT})\)|EMISSION\(({_INPUTS['Emission Color']}),{_ANY}\)"
)
_DEEPEST = 8


def is_exact(socket: Any, mesh: Any) -> bool:
    """`socket` is an input of a Principled BSDF, or the Surface of an output, in a material of `mesh`."""
    exact = _SURFACES if socket.type == "SHADER" else _INPUTS.get(socket.name, _OTHER_INPUT)
    return bool(re.fullmatch(exact, _form(socket, mesh, _DEEPEST)))


def _form(socket: Any, mesh: Any, depth: int) -> str:
    if (source := source_of(socket)) is None or source.node.type in ("RGB", "VALUE"):
        values = np.ravel(getattr(source or socket, "default_value", np.nan))[:3]
        return "1" if (values == 1).all() else "k" if ((values >= 0) & (values <= 1)).all() else "K"
    if (node := source.node).mute or not depth:
        return "?"
    inputs = [each for each in node.inputs if each.enabled and each.identifier != "Weight"]
    parts = [_form(each, mesh, depth - 1) for each in inputs]
    label = next((getattr(node, name) for name in _LABELS if hasattr(node, name)), node.type)
    match node.type:
        case "TEX_IMAGE" if re.fullmatch(_UV, parts[0]):
            return _picture(node, source.name)
        case "VERTEX_COLOR":
            # The exporter writes one colour attribute for a whole mesh.
            names = mesh.color_attributes.keys()
            is_sole = len(names) == 1 and node.layer_name in ("", *names)
            return "?" if not is_sole else "colors" if source.name == "Color" else "alphas"
        case "UVMAP" if node.uv_map not in ("", *mesh.uv_layers.keys()):
            return "?"
        case "UVMAP" | "TEX_COORD" | "LIGHT_PATH":
            return str(source.name)
        case "MAPPING" if any(node.inputs["Rotation"].default_value[:2]):
            return "?"
        case "MATH" | "MIX" if label == "MULTIPLY" and (node.type == "MATH" or parts[0] == "1"):
            times = "*" if node.type == "MIX" else "&"
            factors = times.join(parts[-2:]).split(times)
            return times.join(sorted(factors, key=lambda each: (len(each) == 1, each)))
    return f"{label}({','.join(parts)})"


_LABELS = ("operation", "blend_type", "vector_type", "space", "mode")


def _picture(node: Any, output: str) -> str:
    image = node.image
    if not image or pixels.is_missing(image) or image.source not in ("FILE", "GENERATED"):
        return "?"
    if node.projection != "FLAT" or node.extension == "CLIP":
        return "?"
    # The file's own alpha goes, whatever Blender was told to make of it.
    if image.alpha_mode not in ("STRAIGHT", "CHANNEL_PACKED") and image.depth != 24:
        return "?"
    if output == "Alpha":
        return "alpha"
    space = pixels.color_space(image)
    return "data" if space.is_data else "color" if space.name == "sRGB" else "?"
