"""A folder of earlier results, each named by all that it was made from."""

import hashlib
import os
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cache:
    folder: Path

    def place_for(self, suffix: str, *sources: object) -> Path:
        """Where the result of `sources` is, or is to go. Bytes count by their content, the rest by `repr`."""
        marks = [(len(each), zlib.crc32(each)) if isinstance(each, bytes) else each for each in sources]
        path = self.folder / (hashlib.sha256(repr(marks).encode()).hexdigest()[:16] + suffix)
        # Asking counts as a use.
        with suppress(FileNotFoundError):
            os.utime(path)
        return path

    def trim(self, most_bytes: int) -> None:
        """Forget what was used longest ago."""
        total = 0
        for path in sorted(self.folder.glob("[!.]*"), key=lambda each: -each.stat().st_mtime):
            if (total := total + path.stat().st_size) > most_bytes:
                path.unlink()
