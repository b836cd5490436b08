"""What all operators share: errors become reports, and a task runs in the background only from a button."""

from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from bpy.props import BoolProperty
from bpy.types import Context, Event, Object, Operator

from ...errors import UserError
from ...settings.options import Settings
from .. import lazy
from ..preferences import machine
from ..properties import panel, values
from ..selection import active_world
from ..widgets.downloads import draw_downloads

if TYPE_CHECKING:
    from ...jobs.runner import Steps

S = TypeVar("S", bound=Settings)
Outcome = set[Any]

DIALOG_WIDTH = 380


class Action(Operator):
    """Does its work at once, in `act`."""

    def act(self, context: Context) -> None:
        raise NotImplementedError

    def execute(self, context: Context) -> Outcome:
        try:
            self.act(context)
        except UserError as error:
            return self.refuse(error)
        return {"FINISHED"}

    def refuse(self, error: UserError) -> Outcome:
        self.report({"ERROR"}, str(error))
        return {"CANCELLED"}

    def settings(self, kind: type[S], *groups: Any) -> S:
        """From this call's arguments, and where it has none from the panel's `groups`; later ones win."""
        found: dict[str, Any] = {}
        for group in groups:
            found |= values(group, kind)
        return kind.from_values(found | values(self.properties, kind, only_set=True))

    def sampling_settings(self, kind: type[S], context: Context) -> S:
        """With Generate's seed, quality and guidance. Its prompt is for the next world, and is left out."""
        from_panel = values(panel(context).generate, kind) | {"prompt": ""}
        return kind.from_values(from_panel | values(self.properties, kind, only_set=True))


class TaskAction(Action):
    """Runs the task that `task_steps` returns. The task pushes its own undo step when its result arrives."""

    # The models that the task runs, named as in `catalog.MODELS`.
    models: ClassVar[tuple[str, ...]] = ()

    if TYPE_CHECKING:
        in_background: bool
    else:
        in_background: BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    def task_steps(self, context: Context) -> "Steps[Any]":
        raise NotImplementedError

    def title(self, context: Context) -> str:
        return self.bl_label

    def needed_models(self, context: Context) -> tuple[str, ...]:
        return self.models

    def lacks_downloads(self, context: Context) -> bool:
        models = self.needed_models(context)
        return bool(models and lazy.setup.missing(machine(), *models))

    def invoke(self, context: Context, event: Event) -> Outcome:
        self.in_background = True
        if not self.lacks_downloads(context):
            return self.execute(context)
        try:
            self.task_steps(context)
        except UserError as error:
            return self.refuse(error)
        return self.ask(context, "Download and Continue")

    def ask(self, context: Context, confirm: str) -> Outcome:
        manager: Any = context.window_manager
        outcome: Outcome = manager.invoke_props_dialog(self, width=DIALOG_WIDTH, confirm_text=confirm)
        return outcome

    def draw(self, context: Context) -> None:
        if self.lacks_downloads(context):
            draw_downloads(self.layout, machine(), self.needed_models(context), DIALOG_WIDTH)

    def act(self, context: Context) -> None:
        steps = self.task_steps(context)
        if not self.in_background:
            lazy.session.run(steps)
            return
        lazy.session.messages.clear()
        self.start(context, steps)

    def start(self, context: Context, steps: "Steps[Any]") -> None:
        lazy.session.start(self.title(context), steps)
        # A task that runs a model waits for this one. The engine fetches the models itself.
        if (
            self.needed_models(context)
            and lazy.setup.missing(machine())
            and not lazy.session.runner.is_installing
        ):
            lazy.session.start("Set Up", lazy.setup.set_up(machine()))


class NeedsWorld:
    @classmethod
    def poll(cls: Any, context: Context) -> bool:
        cls.poll_message_set("Select a world, or make one first")
        return active_world(context) is not None

    def world(self, context: Context) -> Object:
        found = active_world(context)
        assert found
        return found
