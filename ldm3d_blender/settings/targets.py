"""What each headset can afford. docs/exporting.md gives the reasons."""

from dataclasses import dataclass

MIB = 2**20


@dataclass(frozen=True)
class Budget:
    label: str
    triangles: int
    texture_side: int
    draw_calls: int
    texture_bytes: int
    file_bytes: int
    baked_side: int


BUDGETS = {
    "quest2": Budget("Quest 2", 100_000, 4096, 50, 256 * MIB, 20 * MIB, 1024),
    "quest3": Budget("Quest 3", 200_000, 8192, 100, 256 * MIB, 50 * MIB, 1024),
    "desktop": Budget("Desktop VR", 1_000_000, 8192, 1000, 2048 * MIB, 250 * MIB, 2048),
}


def texture_memory(pixels: int) -> int:
    """Bytes on the GPU: four a pixel, and a third more for mipmaps."""
    return pixels * 16 // 3
