"""Tells whether another hook has made one command line out of another, as `rtk git push` out of `git push`."""

import shlex

_OPERATORS = "();&|\n"


def is_wrapped(original: str, rewritten: str) -> bool:
    """Whether `rewritten` only puts words, or whole commands, in front of the commands of `original`."""
    if rewritten.endswith((f" {original}", f"\n{original}")):
        return True
    try:
        wanted = _commands(original)
        found = _commands(rewritten)
    except ValueError:
        return False
    if found and found[-1][-1] == original:  # as one argument, as for `bash -c`
        return True
    for words in reversed(wanted):
        while found and found[-1][-len(words) :] != words:
            found.pop()
        if not found:
            return False
        found.pop()
    return bool(wanted)


def _commands(line: str) -> list[list[str]]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace = " \t"
    lexer.whitespace_split = True
    lexer.commenters = ""
    commands: list[list[str]] = [[]]
    for word in lexer:
        if word.strip(_OPERATORS):
            commands[-1].append(word)
        else:
            commands.append([])
    return [words for words in commands if words]
