"""Copies the extension to where a browser loads it from, with this build and the configured sites filled in."""

import hashlib
import json
from pathlib import Path
from urllib.parse import urlsplit

from ..control.build import this_build
from ..settings.model import Site
from . import BRIDGE_PROTOCOL

SOURCE = Path(__file__).with_name("extension")
_SCRIPTS = ("ask", "memory", "page", "notice", "checks", "connection", "trigger", "watch", "bridge")
_ON_SITES = {"js": [f"{name}.js" for name in _SCRIPTS], "css": ["blocks.css"]}


def stage(folder: Path, sites: dict[str, Site]) -> str:
    """Gives a stamp, which differs whenever a browser must load the extension anew."""
    build = this_build()
    files = {path.name: path.read_text("utf-8") for path in SOURCE.iterdir() if path.suffix in (".js", ".css", ".html")}
    manifest = {**json.loads((SOURCE / "manifest.json").read_text()), "version": build.version}
    if matches := sorted({f"{_origin(site.address)}/*" for site in sites.values()}):
        manifest["content_scripts"].append({"matches": matches, **_ON_SITES})
    about = {"version": build.version, "buildHash": build.hash, "builtAt": build.built_at}
    for name, content in {
        "manifest.json": manifest,
        "bridge-build.json": {"v": 1, **about, "bridgeProtocolVersion": BRIDGE_PROTOCOL},
        "sites.json": [{"id": name, **site.model_dump()} for name, site in sites.items()],
    }.items():
        files[name] = json.dumps(content, indent=2)
    folder.mkdir(mode=0o700, exist_ok=True)
    for name, text in files.items():
        if not (folder / name).is_file() or (folder / name).read_text("utf-8", "replace") != text:
            (folder / name).write_text(text, "utf-8")
    return hashlib.sha256((build.hash + files["manifest.json"]).encode()).hexdigest()[:12]


def _origin(address: str) -> str:
    parts = urlsplit(address)
    return f"{parts.scheme}://{parts.netloc.lower()}"
