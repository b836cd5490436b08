"""What other sites show of a web folder: its tags for a shared link, and the snippet that embeds it."""

from html import escape

from ..gltf.glb import Json

SHARE_FILE, EMBED_FILE = "share.jpg", "embed.txt"
_UNTITLED = "360° world"


def head(about: Json, has_picture: bool = False) -> str:
    """The title and the Open Graph tags. Crawlers run no script, and most want a whole address."""
    title, address = about.get("title") or _UNTITLED, _folder(about)
    tags = {
        "og:type": "website",
        "og:title": title,
        "og:description": about.get("description"),
        "og:url": address,
        "og:image": has_picture and address + SHARE_FILE,
        "description": about.get("description"),
        "twitter:card": has_picture and "summary_large_image",
    }
    lines = [
        f'<meta {"property" if name.startswith("og:") else "name"}="{name}" content="{escape(value)}" />'
        for name, value in tags.items()
        if value
    ]
    return "\n    ".join([f"<title>{escape(title)}</title>", *lines])


def embed_snippet(about: Json) -> str:
    address, title = _folder(about) or "ADDRESS-OF-THE-WEB-FOLDER", about.get("title") or _UNTITLED
    return (
        f'<iframe src="{escape(address)}" title="{escape(title)}" loading="lazy"'
        ' allow="fullscreen; xr-spatial-tracking; accelerometer; gyroscope; magnetometer"'
        ' style="width: 100%; aspect-ratio: 16 / 9; min-height: 360px; border: 0"></iframe>'
    )


def _folder(about: Json) -> str:
    """The tour's web address, as people type it: perhaps with no scheme or no last slash."""
    address = str(about.get("address", "")).strip().partition("#")[0].removesuffix("index.html")
    if not address:
        return ""
    return (
        ("" if address.lower().startswith(("http://", "https://")) else "https://")
        + address.rstrip("/")
        + "/"
    )
