"""python -m ldm3d_blender"""

from .cli.main import run

run()
