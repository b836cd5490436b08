"""LDM3D for Blender. The interface is imported lazily: the worker loads this package without bpy."""


def register() -> None:
    from .addon import registration

    registration.register()


def unregister() -> None:
    from .addon import registration

    registration.unregister()
