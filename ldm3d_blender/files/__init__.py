"""Writing files so that a failure leaves nothing half-written, and no other process's work is harmed."""

from .locks import locked
from .scratch import scratch_folder
from .staging import check_writable, delete_folder, staged

__all__ = ["check_writable", "delete_folder", "locked", "scratch_folder", "staged"]
