"""Which program a package starts, for runners that are given the package: `npx firebase-tools`, `uvx awscli`."""

import re
from collections.abc import Sequence

from .options import Options

RUN_BY_ADDRESS = ("go", "nix", "deno", "node")
_PROGRAMS = {
    "firebase-tools": "firebase",
    "netlify-cli": "netlify",
    "@angular/cli": "ng",
    "@aws-amplify/cli": "amplify",
    "@aws-amplify/backend-cli": "ampx",
    "@salesforce/cli": "sf",
    "@microsoft/rush": "rush",
    "@nestjs/cli": "nest",
    "@wordpress/env": "wp-env",
    "@devcontainers/cli": "devcontainer",
    "del-cli": "rimraf",
    "awscli": "aws",
    "awsebcli": "eb",
    "aws-sam-cli": "sam",
    "azure-cli": "az",
    "ansible-core": "ansible",
    "apache-airflow": "airflow",
    "dbt-core": "dbt",
    "django": "django-admin",
    "httpie": "http",
    "yoyo-migrations": "yoyo",
    "python-semantic-release": "semantic-release",
}
_MODULES = {"awscli": "aws", "azure.cli": "az", "django": "django-admin", "samcli": "sam", "httpie": "http"}
_PACKAGE = re.compile(r"(?:npm:|jsr:)?(?P<name>(?:@(?P<scope>[\w.-]+)/)?(?P<own>\w[\w.-]*))(?:[@=<>~\[].*)?")
_GO_PACKAGE = re.compile(r"[\w-]+\.[\w.-]+/(?:[\w.-]+/)*?([\w.-]+)(?:/v\d+)?(?:@.*)?")
_INSTALLED_SCRIPT = re.compile(r"(?:.*/)?node_modules/(?:\.bin/([^/]+)|((?:@[^/]+/)?[^/]+)/.*)")


def program_of(package: str) -> str:
    """Without its version and its scope. A word that is no package stays as it is."""
    if not (found := _PACKAGE.fullmatch(package)):
        return package
    if found["name"] in _PROGRAMS:
        return _PROGRAMS[found["name"]]
    if found["scope"] and found["own"] == "cli":
        return f"{found['scope']}-cli"
    return found["own"]


def program_of_module(module: str) -> str:
    return _MODULES.get(module, module)


def run_by_address(program: str, arguments: Sequence[str]) -> list[str] | None:
    """The command of `go run HOST/TOOL`, `nix run FLAKE#TOOL`, `deno run npm:TOOL` or `node node_modules/TOOL/…`."""
    if program == "node":
        found = _INSTALLED_SCRIPT.fullmatch(arguments[0]) if arguments else None
        return [program_of(found[1] or found[2]), *arguments[1:]] if found else None
    if not arguments or arguments[0] not in ("run", "x"):
        return None
    address, *rest = Options(arguments[1:], "-tags -mod", up_to_operand=True, are_long=True).operands or [""]
    if program == "go" and (found := _GO_PACKAGE.fullmatch(address)):
        return [found[1], *rest]
    if program == "nix" and address.startswith("nixpkgs#"):
        return [program_of(address.partition("#")[2]), *(rest[1:] if rest[:1] == ["--"] else rest)]
    if program == "deno" and address.startswith(("npm:", "jsr:")):
        return [program_of(address), *rest]
    return None
