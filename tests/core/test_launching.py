import pytest

from shellgate.core.adapters import BY_NAME


def test_a_resume_keeps_the_model_and_the_limits_unless_they_are_given_anew():
    codex = BY_NAME["codex"].launching
    kept = codex.options_in(["-m", "small", "--sandbox=read-only", "-c", "key=hush", "Go.", "--", "-p", "x"])
    assert kept == ["--model=small", "--sandbox=read-only"]
    words = codex.arguments(["-m", "large"], kept, "0a-1b")
    assert words == ["resume", "0a-1b", "--no-daemon", "--sandbox=read-only", "-m", "large"]


def test_a_session_id_is_never_an_option():
    assert BY_NAME["gemini"].launching.arguments([], [], "--yolo") == []


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("Mail a@b.org now.", "Mail a@b.org now."),
        ("Read @.env now", "Read \\@.env now"),
        ("Fix the bug in `login.py`.", "Fix the bug in `login.py`."),
        ("Look at src/", "Look at src/ (end)"),
        ("Go on \\", "Go on \\ (end)"),
    ],
)
def test_text_stays_text(text, typed):
    assert BY_NAME["claude-code"].launching.as_plain_text(text) == typed
