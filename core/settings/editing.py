"""Changes one setting in the person's file, and keeps all else in it as it is, comments included."""

import codecs
import difflib
import os
import tomllib
from pathlib import Path

import tomlkit
from pydantic import ValidationError

from ..errors import Refusal
from ..places import make_private, open_private
from ..wording.problems import explain
from .loading import fields, read_toml
from .model import Settings


def value_of(text: str) -> object:
    """A TOML value, or else a bare word."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError as error:
        if text.lstrip()[:1] in ("[", "{", '"', "'"):
            raise Refusal(f'{text} is no TOML value: {error}. A list is written as \'["a", "b"]\'.') from None
        return text


def set_value(config: Path, key: str, value: object) -> None:
    """Nothing is written unless the whole file is then right."""
    known, (*sections, name) = list(dict(fields())), key.split(".")
    if ".".join([sections[0], "<id>", name] if len(sections) == 2 else [key]) not in known:
        near = "".join(f" Did you mean `{one}`?" for one in difflib.get_close_matches(key, known, 1))
        raise Refusal(f"There is no setting `{key}`.{near} `shellgate config` lists them.")
    read_toml(path := config.resolve())  # which names what is wrong with a broken file
    old = path.read_bytes() if path.exists() else b""
    table = document = tomlkit.parse(old.decode("utf-8-sig").replace("\r\n", "\n"))
    for section in sections:
        table = table.setdefault(section, tomlkit.table(is_super_table=section != sections[-1]))
    table[name] = value
    try:
        Settings.model_validate(tomllib.loads(text := tomlkit.dumps(document)))
    except ValidationError as error:
        raise Refusal(f"{explain(error, 'setting', known)} Nothing was changed.") from None
    mark = codecs.BOM_UTF8 * old.startswith(codecs.BOM_UTF8)
    make_private(path.parent)
    with open(draft := path.with_suffix(f".{os.getpid()}.tmp"), "wb", opener=open_private) as file:
        file.write(mark + text.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode())
    draft.replace(path)
