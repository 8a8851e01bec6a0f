import socket
import subprocess

import pytest
from model import Model

DENY = '[command]\ndenyRules = ["make deploy"]\n'


@pytest.fixture
def client(request, gate):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
    subprocess.run(["git", "init", "-q", gate.workspace], check=True)
    (gate.workspace / "sub").mkdir()
    gate.configure(DENY)
    with Model() as model:
        yield request.param(gate, model)
        model.shutdown()
