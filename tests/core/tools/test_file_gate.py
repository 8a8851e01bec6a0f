import os

import pytest

from harness import Gate

BODY = "body of the file"
CHANGE = [{"search": "old", "replace": "new"}]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """Answers at once that a call asks."""
    gate = Gate(tmp_path_factory.mktemp("guarded"), "[timeouts]\nreplyWithinMs = 100\n")
    (gate.workspace / "door").symlink_to(gate.user_home)
    (gate.workspace / "dangling").symlink_to(gate.user_home / "absent")
    (gate.workspace / "settings").symlink_to(gate.home / "config.toml")
    (gate.workspace / "harmless").symlink_to(".env")
    for name in (".env", ".env.example", "server.key", "../user/notes"):
        (gate.workspace / name).write_text(f"{BODY}\n")
    gate.client = gate.agent()
    yield gate
    gate.close()


def call(gate, tool, **arguments):
    result = gate.client.call(tool, **arguments)
    while result["status"] == "running":
        result = gate.client.call("wait_for_call", callId=result["callId"])
    return result


@pytest.mark.parametrize(
    ("status", "paths"),
    [
        ("completed", ["new/file", "new/../other", ".gitignore"]),
        ("awaiting-approval", ["../beside", "door/file", "door/../beside", "dangling", "~/file"]),
        ("awaiting-approval", [".git/hooks/pre-commit", ".mcp.json", ".claude/settings.json"]),
        ("blocked", [".shellgate.toml", "settings", "../gate/config.toml", "../gate/state/new"]),
    ],
)
def test_writing(guarded, status, paths):
    for path in paths:
        assert call(guarded, "write_file", path=path, content="# new\n")["status"] == status, path
        file = guarded.workspace / path
        assert (file.exists() and file.read_text() == "# new\n") == (status == "completed")


@pytest.mark.parametrize("path", [".env", "harmless", "door/../project/server.key"])
def test_a_secret_asks_however_it_would_be_shown(guarded, path):
    for answer in (
        call(guarded, "read_file", path=path),
        call(guarded, "search_code", path=path, query="body"),
        call(guarded, "apply_diff", filePath=path, diffs=CHANGE, dryRun=True),
        call(guarded, "apply_diff", filePath=path, diffs=CHANGE),
    ):
        assert answer["status"] == "awaiting-approval" and BODY not in answer.text + str(answer)


def test_reading_elsewhere_is_allowed_and_searches_leave_secrets_out(guarded):
    assert call(guarded, "read_file", path="~/notes").text == f"{BODY}\n"
    assert call(guarded, "search_code", query=BODY).text == f".env.example:1:{BODY}"
    assert call(guarded, "search_files", query="env")["files"] == [".env.example"]
    assert call(guarded, "read_file", path=str(guarded.places.state / "token"))["status"] == "blocked"


def test_cards_under_always_ask(gate):
    gate.configure('[command]\napprovalMode = "always-ask"\n')
    agent, file = gate.agent(), gate.workspace / "file"
    file.write_text("old\n")
    assert agent.call("apply_diff", filePath="file", diffs=CHANGE, dryRun=True)["status"] == "completed"
    assert agent.call("apply_diff", filePath="file", diffs=[{"search": "absent", "replace": ""}])["status"] == "failed"

    request = agent.begin("write_file", path="a/b", content="new")
    gate.json("reject", gate.card()["callId"])
    assert (agent.finish(request)["status"], os.listdir(gate.workspace)) == ("rejected", ["file"])

    request, card = agent.begin("apply_diff", filePath="file", diffs=CHANGE), gate.card()
    assert card["diff"] == "@@ -1,1 +1,1 @@\n-old\n+new"
    file.write_text("old\ntheirs\n")
    gate.json("approve", card["callId"])
    assert "changed while its card waited" in agent.finish(request).text
    assert file.read_text() == "old\ntheirs\n"

    request = agent.begin("apply_diff", filePath="file", diffs=CHANGE)
    gate.json("approve", gate.card()["callId"])
    assert (agent.finish(request)["status"], file.read_text()) == ("completed", "new\ntheirs\n")


def test_a_link_that_moves_while_the_card_waits(gate):
    (link := gate.workspace / "link").symlink_to(gate.user_home / "shown")
    agent = gate.agent()
    request, card = agent.begin("write_file", path="link", content="new"), gate.card()
    link.unlink()
    link.symlink_to(gate.user_home / "other")
    gate.json("approve", card["callId"])
    assert agent.finish(request)["status"] == "failed"
    assert not (gate.user_home / "shown").exists() and not (gate.user_home / "other").exists()


def test_no_body_is_recorded(gate):
    agent = gate.agent()
    agent.call("write_file", path="file", content=BODY)
    agent.call("write_file", path="file", content=[BODY])
    agent.call("read_file", path="file")
    agent.call("search_code", query="body")
    agent.call("apply_diff", filePath="file", diffs=[{"search": f"{BODY} nearly", "replace": BODY}])
    agent.call("apply_diff", filePath="file", diffs=[{"search": BODY, "replace": BODY * 2}])
    agent.begin("write_file", path="~/file", content=BODY)
    gate.card()
    gate.kill_daemon()
    gate.json("call", "list_active_shells")
    assert gate.audit(toolName="apply_diff", command="apply_diff file") and gate.audit(event="interrupted")
    records = [path for path in gate.home.rglob("*") if path.is_file() and path.parent != gate.places.history.parent]
    assert [path for path in records if BODY.encode() in path.read_bytes()] == []
