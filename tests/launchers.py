"""Real workers that run a few lines of a test's own first."""

from ldm3d_blender.jobs import client


def launcher_with(first, folder):
    """A script to put in place of `client._LAUNCHER`: the code `first`, and then the launcher in use."""
    then = f"import runpy\nrunpy.run_path({str(client._LAUNCHER)!a}, run_name='__main__')\n"
    (script := folder / "launch.py").write_text(f"{first}\n{then}", "utf-8")
    return script
