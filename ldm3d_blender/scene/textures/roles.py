"""What each image does in a material, found by following its links back from the output."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from bpy.types import Image


class Role(Enum):
    COLOR = auto()
    DISPLACEMENT = auto()
    BUMP = auto()
    NORMAL = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Use:
    image: Image
    role: Role


def uses(tree: Any) -> list[Use]:
    """The images that reach a material's output, through any depth of groups, nearest first."""
    outputs = [node for node in tree.nodes if node.type == "OUTPUT_MATERIAL"]
    # A step is an input socket, the role of whatever feeds it, and the group nodes entered to get there.
    waiting: list[tuple[Any, Role, tuple[Any, ...]]] = [
        (socket, Role.DISPLACEMENT if socket.identifier == "Displacement" else Role.OTHER, ())
        for output in outputs
        for socket in output.inputs
    ]
    seen, found = set(waiting), []
    while waiting:
        socket, role, groups = waiting.pop(0)
        for link in socket.links:
            if link.is_muted:
                continue
            if link.from_node.type != "TEX_IMAGE":
                steps = [step for step in _steps_behind(link, role, groups) if step not in seen]
                seen.update(steps)
                waiting += steps
            elif link.from_node.image:
                found.append(
                    Use(link.from_node.image, role if link.from_socket.type == "RGBA" else Role.OTHER)
                )
    return list(dict.fromkeys(found))


def nested_groups(tree: Any) -> list[Any]:
    """The node groups inside `tree`, at any depth."""
    trees = [tree]
    for each in trees:
        inner = (node.node_tree for node in each.nodes if node.type == "GROUP" and node.node_tree)
        trees += [group for group in dict.fromkeys(inner) if group not in trees]
    return trees[1:]


def _steps_behind(link: Any, role: Role, groups: tuple[Any, ...]) -> list[tuple[Any, Role, tuple[Any, ...]]]:
    node, wanted = link.from_node, link.from_socket.identifier
    if node.type == "GROUP":
        inner = node.node_tree.nodes if node.node_tree else ()
        ends = [each for each in inner if each.type == "GROUP_OUTPUT" and each.is_active_output]
        return [(s, role, (*groups, node)) for end in ends for s in end.inputs if s.identifier == wanted]
    if node.type == "GROUP_INPUT":
        return [(socket, role, groups[:-1]) for socket in groups[-1].inputs if socket.identifier == wanted]
    return [(socket, _role_of(node, socket, role), groups) for socket in node.inputs if socket.is_linked]


def _role_of(node: Any, socket: Any, downstream: Role) -> Role:
    if node.type in ("BUMP", "DISPLACEMENT"):
        return Role[node.type] if socket.identifier == "Height" else Role.OTHER
    if node.type in ("NORMAL_MAP", "VECTOR_DISPLACEMENT"):
        return Role.NORMAL if socket.identifier == "Color" else Role.OTHER
    if node.outputs[0].type == "SHADER":
        return Role.COLOR if socket.type == "RGBA" else Role.OTHER
    is_mask = node.type in ("MIX", "MIX_RGB") and socket.identifier.startswith("Fac")
    return Role.OTHER if is_mask else downstream
