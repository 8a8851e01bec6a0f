"""The sites, and the extension as it is staged for them."""

import base64
import hashlib
import json
import re

import pytest

from shellgate.core.chat import EXTENSION_ORIGIN, sites, staging
from shellgate.core.control.build import this_build
from shellgate.core.errors import Refusal
from shellgate.core.settings.model import Settings

MINE = {"address": "https://Chat.example.com:8443/new", "input": "textarea", "assistant": ".a", "user": ".u"}


def configured(**given):
    return sites.configured(Settings.model_validate({"sites": given}))


def read(folder, name):
    return json.loads((folder / f"{name}.json").read_text())


def test_a_setting_corrects_one_key_of_a_shipped_site():
    shipped = configured()
    assert list(shipped) == ["chatgpt", "claude", "gemini", "deepseek"]
    assert configured(chatgpt={"send": ""})["chatgpt"] == shipped["chatgpt"].model_copy(update={"send": ""})


@pytest.mark.parametrize(
    ("site", "cause"),
    [({"input": "a"}, "mine lack address, assistant, user"), ({**MINE, "address": "http://a:70000"}, "mine.address")],
)
def test_a_site_that_cannot_work_is_refused(site, cause):
    with pytest.raises(Refusal, match=cause):
        configured(mine=site)


def test_access_is_asked_for_the_configured_sites_only(tmp_path):
    off = {"disabled": True}
    staging.stage(tmp_path, configured(mine=MINE, chatgpt=off, gemini=off, deepseek=off))
    manifest = read(tmp_path, "manifest")
    assert [script["matches"] for script in manifest["content_scripts"]] == [
        ["http://127.0.0.1/bridge?*"],
        ["https://chat.example.com:8443/*", "https://claude.ai/*"],
    ]
    assert (manifest["permissions"], manifest["host_permissions"]) == (["storage"], ["http://127.0.0.1/*"])
    assert not {"web_accessible_resources", "externally_connectable"} & manifest.keys()
    assert [site["id"] for site in read(tmp_path, "sites")] == ["claude", "mine"]


def test_it_carries_this_build_and_the_id_that_the_gateway_allows(tmp_path):
    staging.stage(tmp_path, {})
    manifest, build = read(tmp_path, "manifest"), read(tmp_path, "bridge-build")
    assert (build["version"], build["buildHash"]) == (manifest["version"], this_build().hash)
    assert re.fullmatch(r"\d+(\.\d+){0,3}", manifest["version"])  # a browser takes no other
    digest = hashlib.sha256(base64.b64decode(manifest["key"])).hexdigest()[:32]
    assert "chrome-extension://" + "".join(chr(ord("a") + int(digit, 16)) for digit in digest) == EXTENSION_ORIGIN


def test_a_new_address_needs_a_restart_and_a_new_selector_does_not(tmp_path):
    stamp = staging.stage(tmp_path, configured())
    assert staging.stage(tmp_path, configured(claude={"input": "#new"})) == stamp
    assert read(tmp_path, "sites")[1]["input"] == "#new"
    assert staging.stage(tmp_path, configured(mine=MINE)) != stamp


def test_a_damaged_copy_is_mended(tmp_path):
    staging.stage(tmp_path, {})
    (tmp_path / "worker.js").write_bytes(b"\xff")
    staging.stage(tmp_path, {})
    assert (tmp_path / "worker.js").read_bytes() == (staging.SOURCE / "worker.js").read_bytes()
