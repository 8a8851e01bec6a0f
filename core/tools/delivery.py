"""Fits a result about a shell's command to the client that gets it, as the reply is made."""

from dataclasses import dataclass, replace

from ..calls.result import Result
from ..output.excerpts import Excerpt, Limits
from ..processes.identity import Client
from ..settings.model import MAX_CHARS
from ..shells import unseen
from ..shells.command import Command
from ..shells.shell import Shell


@dataclass(frozen=True, slots=True)
class Delivery:
    """A result's `deliver`. Its text starts with `shown`, the command's output as the tool's `output` has it."""

    shell: Shell
    command: Command
    shown: str
    size: int  # of the output, when `shown` was taken from it
    rest: str  # what the text says of where the rest of `shown` is
    limits: Limits = Limits(MAX_CHARS)  # noqa: RUF009 - a tuple
    keeps_text: bool = False  # the caller asked for a tail or for some lines, and gets those whether new or not
    moves_place: bool = True
    is_silent: bool = False
    says_if_none: bool = True

    def __call__(self, result: Result, client: Client) -> Result:
        shell, command = self.shell, self.command
        if command not in reversed(shell.history):  # its output has gone with it
            return replace(result, fields={**result.fields, "newOutput": self.shown})
        if command.running and command.transcript.full_screen:
            unseen.mark_screen_seen(command, client.id, self.shown)
            return replace(result, fields={**result.fields, "newOutput": self.shown})
        before, own = unseen.earlier(shell.history, command, client.id), unseen.rest_of(command, client.id)
        lines = min(filter(None, (self.limits.lines, client.max_lines)), default=None)
        new = unseen.text_of(
            before, own._replace(start=own.end) if self.is_silent else own, Limits(self.limits.chars, lines)
        )
        if self.is_silent and not self.moves_place:
            unseen.mark_seen(before, own._replace(end=0), client.id)
        elif self.moves_place and not (self.keeps_text and own.end > self.size):  # else it has not been shown all
            unseen.mark_seen(before, own, client.id)
        fields, remark = {**result.fields, "newOutput": new.text}, result.text[len(as_lines(self.shown)) :]
        if self.keeps_text:
            owed = unseen.text_of(before, own._replace(start=own.end), self.limits).text if self.moves_place else ""
            owed = "" if owed.removeprefix(unseen.FROM_JOBS) in self.shown else owed
            return replace(result, text=(owed and as_lines(owed) + unseen.END_OF_EARLIER) + result.text, fields=fields)
        if not self.is_silent:
            remark = remark.replace(self.rest, "") + self._rest(new, fields)
        is_empty = not (new.text or self.is_silent) and own.start and self.says_if_none
        return replace(result, text=("[no new output]\n" if is_empty else as_lines(new.text)) + remark, fields=fields)

    def _rest(self, new: Excerpt, fields: dict[str, object]) -> str:
        if not new.truncated:
            return ""
        fields["outputFile"] = path = str(saved) if (saved := self.command.transcript.save()) else None
        return the_rest(self.shell, self.command, new, path)


def the_rest(shell: Shell, command: Command, excerpt: Excerpt | None, path: str | None) -> str:
    problem = command.transcript.output.problem
    where = f"All the output is in {path}." if path else f"The output could not be saved to a file: {problem}."
    if dropped := command.transcript.snapshot().dropped_lines:
        cause = problem or "output.maxFileMb"
        where = f"{where.replace('All the', 'The')} {dropped} lines in its middle were not kept ({cause})."
    start = f"from_line {excerpt.next_line}" if excerpt and excerpt.next_line else "from_line"
    advice = shell.host.usable(
        f"{where[:-1]}. Until the shell runs another command, terminal_session can read it with {start} or grep."
    )
    return f"\n[{advice}]"


def as_lines(text: str) -> str:
    return text.removesuffix("\n") + "\n" if text else ""
