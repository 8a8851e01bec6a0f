"""Keeps secrets out of what is written down or shown, whatever the settings say of a model."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

MASK = "***"
PLACEHOLDER = re.compile(r"\[secret:[\w.-]+\]")
MARGIN_CHARS = 4096  # that are read beyond a cut, so that a secret across it is seen
MAX_QUOTED_CHARS = 8192  # of a command, in which a reason's quotation is looked for

# No pattern takes a command substitution or a second command with it.
_NAME = r"(?:token|secret|passw(?:or)?d|passphrase|(?:api|access|private)-?key|credential|_key|_pass|_pwd)\w{0,40}"
_PHRASE = r"[\w .,@+/=!#%^*?~:-]+"
_VALUE = rf"""(?:'[^\s'"]+'|"[^\s'"`$]+"|'{_PHRASE}'|"{_PHRASE}"|[^\s'"`$;|&<>()][^\s'"`;|&<>()]*)"""
_SECRETS = re.compile(
    rf"""(?P<label>
        {_NAME}(?:=|\\?["']\s?:\s?)
      | --[a-z-]{{0,20}}(?:token|password|secret|api-key)[ ](?!-)
      | \bbearer[ ]+
      | \bauthorization:[ ]*(?:basic|token)[ ]+
      | (?:api-key|-token|\bcookie):[ ]*
    ){_VALUE}
    | (?P<user>://[^\s/:@]{{0,100}}:)[^\s/@'"`;|&<>()]+(?=@)
    | \beyJ[\w-]{{8,200}}\.eyJ[\w.-]+
    | \b(?:gh[pousr]_|github_pat_|glpat-|sk-|sk_live_|xox[abps]-|npm_|pypi-|hf_|AKIA)[\w-]{{16,}}""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Masking:
    """Any thread may use it."""

    hide_known: Callable[[str], str]  # puts `[secret:NAME]` for each known value
    hide_arguments: Callable[[str, str], str]  # in a text about a command, `MASK` for what a rule file calls secret

    def text(self, text: str) -> str:
        """A command, or a short text that may quote one."""
        return hide_by_shape(self.hide_arguments(self.hide_known(text), ""))

    def start(self, text: str, chars: int) -> str:
        return self.text(text[: chars + MARGIN_CHARS])[:chars]

    def reasons(self, reasons: Sequence[str], command: str) -> list[str]:
        """They quote parts of the command."""
        if not reasons:
            return []
        command = self.hide_known(command[:MAX_QUOTED_CHARS])
        return [hide_by_shape(self.hide_arguments(self.hide_known(reason), command)) for reason in reasons]

    def content(self, text: str) -> str:
        """An output or a diff, which is too long to be read as commands."""
        return hide_by_shape(self.hide_known(text))


def hide_by_shape(text: str) -> str:
    """What is plainly a secret whichever program gets it, such as `TOKEN=…` or the password in an address."""
    return _SECRETS.sub(_masked, text)


def _masked(found: re.Match[str]) -> str:
    start = found["label"] or found["user"] or ""
    value = found[0].removeprefix(start).strip("'\"")
    return found[0] if PLACEHOLDER.fullmatch(value) else start + MASK
