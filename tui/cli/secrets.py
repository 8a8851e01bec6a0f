"""`secrets`."""

import json
import sys
from argparse import Namespace

from ...core.control.replies import SecretList
from ...core.control.requests import GetSecrets
from ...core.places import Places
from ...core.wording.text import visible
from ..asking import ask, start_daemon


def secrets(arguments: Namespace) -> None:
    start_daemon(places := Places.find(arguments.workspace))
    found = ask(places, GetSecrets(), SecretList)
    if not found.is_on:
        print("Secrets are not hidden. To hide them: shellgate config set secrets.mask true", file=sys.stderr)
    if arguments.json:
        print(json.dumps([secret.model_dump(exclude_none=True) for secret in found.secrets]))
    elif found.is_on:
        print("\n".join(visible(f"{one.name:32} {one.source}") for one in found.secrets) or "No secret is known.")
        for name, exposure in {one.name: one.exposure for one in found.secrets if one.exposure}.items():
            print(visible(f"! {name} {exposure}"))
