"""Reading a file of prompts."""

import unicodedata
from pathlib import Path

from ...errors import UserError

MAX_FILE_BYTES = 1_000_000


def read_prompts(path: Path) -> list[str]:
    """One prompt a line. Blank lines, and lines that start with #, are left out."""
    not_utf8 = UserError(f"{path} is not UTF-8 text.", "Save it as plain text in UTF-8, one prompt a line.")
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise UserError(f"{path} is larger than the limit of 1 MB.", "Split it into several files.")
        text = data.decode("utf-8-sig")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.", "Check the file's name.") from error
    except UnicodeDecodeError as error:
        raise not_utf8 from error
    if "\0" in text:
        raise not_utf8
    if text.startswith("{\\rtf"):
        raise UserError(
            f"{path} is rich text (RTF).", "Save it as plain text; in TextEdit, Format > Make Plain Text."
        )
    lines = (" ".join(line.split()) for line in unicodedata.normalize("NFC", text).splitlines())
    if prompts := [line for line in lines if line and not line.startswith("#")]:
        return prompts
    raise UserError(f"{path} holds no prompts.", "Write one prompt a line.")
