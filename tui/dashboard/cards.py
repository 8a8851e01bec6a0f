"""A card as lines of text. Every character of the command is on it, and none can act or hide.

A long run of blanks, which could push the rest out of view, is shown as its count.
"""

import re

from pygments.token import Token
from textual.content import Content
from textual.highlight import HighlightTheme, highlight

from ...core.control.items import CardView
from ...core.policy.verdict import NO_LOSS
from ...core.wording.text import count, visible
from .formats import MUTED, folder, in_folder, plain

MAX_HIGHLIGHTED_CHARS = 20_000
MAX_MARKS = 100  # in one line
MAX_LINES = 1000  # past these, line breaks are spelled out, since a line costs far more than a character
SHORT_COMMAND_CHARS, SHORT_COMMAND_LINES = 200, 4
RISKY = "bold underline $text-error"
USUAL_TOOL = "execute_shell_command_code"
_BLANK_LINES, _SPACES = re.compile(r"\n(?: *+\n){3,}"), re.compile(r" {40,}")
_DIFF_STYLES = {"+": "$text-success", "-": "$text-error", "@": "$text-primary", "\\": MUTED, "…": "$text-warning"}
_COUNTED = re.compile(r"«[\d,]+ (?:blank lines|spaces)»")


class _Colours(HighlightTheme):
    STYLES = {  # noqa: RUF012 - as in the base class
        Token.Comment: MUTED,
        Token.Keyword: "$text-accent",
        Token.Literal.String: "$text-success",
        Token.Name.Builtin: "$text-primary",
        Token.Name.Variable: "$text-accent",
        Token.Operator: "$text-primary",
        Token.Punctuation: "$text-primary",
    }


def card_lines(card: CardView, workspace: str, is_elsewhere: bool) -> list[Content]:
    """A long command comes last, so that it cannot push the reasons out of view."""
    origin = Content.assemble(
        plain(f"[{folder(workspace, workspace)}] ", "bold $text-accent") if is_elsewhere else "",
        plain(card.agent or card.client, "bold"),
        plain("" if is_elsewhere and card.cwd == workspace else in_folder(card.cwd, workspace)),
        plain("" if card.tool_name == USUAL_TOOL else f" · {card.tool_name}", MUTED),
    )
    why = [plain(f"! {reason}", "$text-warning") for reason in card.reasons]
    why += [
        plain(f"· {line}", MUTED) if line in NO_LOSS else plain(f"× {line}", "$text-error") for line in card.would_lose
    ]
    if card.diff or card.arguments:
        origin += plain(card.command.removeprefix(card.tool_name), "bold")  # an edit's file
        return [origin, *why, *(diff_lines(card.diff) if card.diff else _plain_lines(card.arguments))]
    command = command_lines(card.command, card.risky_parts)
    is_short = len(card.command) <= SHORT_COMMAND_CHARS and len(command) <= SHORT_COMMAND_LINES
    return [origin, *command, *why] if is_short else [origin, *why, *command]


def command_lines(command: str, risky_parts: list[str]) -> list[Content]:
    text = _shown(command)
    if len(text) > MAX_HIGHLIGHTED_CHARS or text.count("\n") > MAX_LINES:
        lines = [Content(line.replace("\n", r"\n")) for line in text.split("\n", MAX_LINES)]
    else:
        lines = Content(text, list(highlight(text, language="bash", theme=_Colours).spans)).split(allow_blank=True)
    risky = {piece.strip() for part in risky_parts[:MAX_MARKS] for piece in _shown(part).split("\n")[:MAX_MARKS]} - {""}
    return [Content.assemble(("  " if n else "$ ", MUTED), _marked(line, risky)) for n, line in enumerate(lines)]


def diff_lines(diff: str) -> list[Content]:
    """Carriage returns are shown unless every line has one, so that a change of line endings can be seen."""
    if all(line.endswith("\r") for line in diff.split("\n") if line.startswith((" ", "+", "-"))):
        diff = diff.replace("\r\n", "\n").removesuffix("\r")
    return [line.stylize(_DIFF_STYLES.get(line.plain[:1], "")) for line in _plain_lines(diff)]


def _plain_lines(text: str) -> list[Content]:
    lines = text.replace("\t", "→   ").split("\n", MAX_LINES)
    if len(lines) > MAX_LINES:
        lines[-1] = f"… and, with line breaks spelled out: {lines[-1]}".replace("\n", r"\n")
    return [Content(_shown(line)) for line in lines]


def _shown(command: str) -> str:
    def blank_lines(run: re.Match[str]) -> str:
        return "\n«" + count(run[0].count("\n") - 1, "blank line") + "»\n"

    text = _BLANK_LINES.sub(blank_lines, visible(command, keep="\n"))
    return _SPACES.sub(lambda run: f" «{count(len(run[0]), 'space')}» ", text)


def _marked(line: Content, risky: set[str]) -> Content:
    line = line.highlight_regex(_COUNTED, style="reverse $text-warning", maximum_highlights=MAX_MARKS)
    most = len(line.spans) + MAX_MARKS
    for piece in risky:
        at = line.plain.find(piece)
        while at >= 0 and len(line.spans) < most:
            line = line.stylize(RISKY, at, at + len(piece))
            at = line.plain.find(piece, at + len(piece))
    return line
