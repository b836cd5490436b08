"""Drawing into Blender's real layouts with no window."""

import bpy


class Layout:
    """A menu's layout is the only real one that a Blender with no window has. It cannot fold."""

    def __init__(self, real, texts):
        vars(self).update(real=real, texts=texts)

    def __setattr__(self, name, value):
        setattr(self.real, name, value)

    def __getattr__(self, name):
        def call(*arguments, **options):
            if name == "label":
                self.texts.append(options["text"])
            if name == "operator":
                self.texts.append(options.get("text", arguments[0]))
            result = getattr(self.real, name)(*arguments, **options)
            assert name != "operator" or result is not None, arguments
            return Layout(result, self.texts) if isinstance(result, bpy.types.UILayout) else result

        return call

    def panel(self, name, default_closed=False):
        return self.row(), self.column()

    def __bool__(self):
        return True
