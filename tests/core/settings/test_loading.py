import pytest

from shellgate.core.errors import Refusal
from shellgate.core.policy.rulebook import rulebook_of
from shellgate.core.settings.live import LiveSettings


def settings_of(gate):
    return LiveSettings(gate.places, rulebook_of(str(gate.places.home)))


def test_the_defaults(gate):
    gate.places.config.unlink()
    now = settings_of(gate).now
    timeouts = now.timeouts
    assert (timeouts.shell_ms, timeouts.interactive_ms, timeouts.reply_within_ms) == (15_000, 45_000, 50_000)
    assert (timeouts.command_execution_ms, timeouts.approval_ttl_seconds) == (60_000, 120)
    assert (now.shells.max, now.shells.cleanup_minutes) == (32, 10)
    assert (now.output.max_chars, now.output.max_file_mb) == (20_000, 256)
    assert now.command.approval_mode == "ask-when-needed"


def test_a_bom_crlf_and_comments(gate):
    gate.places.config.write_bytes(b"\xef\xbb\xbf# mine\r\n[shells]\r\nmax = 3 # few\r\n")
    assert settings_of(gate).now.shells.max == 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n[shells\n", "line 2"),
        (b"# \xff", "UTF-8"),
        (b"timeouts.shelMs = 100", "Did you mean `timeouts.shellMs`"),
        (b"timeouts.shellMs = 99", "`timeouts.shellMs` is 99"),
        (b"shells.max = true", "`shells.max`"),
        (b"shells = 3", "`shells`"),
        (b"shells.cleanupMinutes = nan", "`shells.cleanupMinutes`"),
        (b"command.approvalMode = 'never'", "never-ask"),
    ],
)
def test_a_broken_file_is_named_with_its_fault(gate, content, cause):
    gate.places.config.write_bytes(content)
    with pytest.raises(Refusal) as refusal:
        settings_of(gate)
    assert cause in str(refusal.value)
    assert str(gate.places.config) in str(refusal.value)


def test_a_client_is_told_and_works_once_the_file_is_mended(gate):
    gate.configure("[shells\n")
    agent = gate.agent(handshake=False)
    assert "config.toml" in agent.reply(agent.request("ping"))["error"]["message"]
    gate.configure("")
    assert "result" in agent.reply(agent.request("ping"))
