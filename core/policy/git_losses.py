"""What a git command would discard, delete or push."""

from collections.abc import Iterator, Mapping, Sequence

from ..wording.text import count, shorten
from .git_casualties import would_clean
from .reading.options import Options
from .repository import NoAnswerError, Repository
from .verdict import NO_CHANGES, NO_UNTRACKED, GitLoss

MAX_NAMED = 3
MAX_NAME_CHARS = 60


def describe(loss: GitLoss, environment: Mapping[str, str], deadline: float) -> Iterator[str]:
    try:
        yield from _ACTIONS[loss.action](Repository(loss.cwd, environment, deadline), loss.arguments)
    except NoAnswerError:
        yield f"git could not tell what this {loss.action} would change."


def _named(names: Sequence[str], total: int) -> str:
    more = f" and {total - MAX_NAMED:,} more" if total > MAX_NAMED else ""
    return ", ".join(shorten(name, MAX_NAME_CHARS) for name in names[:MAX_NAMED]) + more


def _discarded(git: Repository, paths: Sequence[str], *, staged: bool) -> str:
    options = ("--porcelain", "-z", "--untracked-files=no", "--no-renames", "--ignore-submodules=all")
    names = [entry[3:] for entry in git.entries("status", *options, "--", *paths) if staged or entry[1] != " "]
    if not names:
        return NO_CHANGES
    return f"Discards changes to {count(len(names), 'file')}: {_named(names, len(names))}."


def _checkout(git: Repository, arguments: Sequence[str]) -> Iterator[str]:
    yield _discarded(git, (), staged=True)


def _reset(git: Repository, arguments: Sequence[str]) -> Iterator[str]:
    yield _discarded(git, (), staged=True)
    target = git.commit(Options(arguments).first_operand("HEAD"))
    if target and git.run("rev-list", "--max-count=1", "HEAD", "--not", target, "--"):
        branch = git.run("symbolic-ref", "--quiet", "--short", "HEAD", may_fail=True) or "HEAD"
        yield f"{branch} would lose {_commits(git, 'HEAD', '--not', target)}."


def _restore(git: Repository, arguments: Sequence[str]) -> Iterator[str]:
    options = Options(arguments, "-s --source --pathspec-from-file")
    from_commit = options.has("-s --source -S --staged") or any(map(git.commit, options.operands[:1]))
    yield _discarded(git, options.operands, staged=from_commit)


def _clean(git: Repository, arguments: Sequence[str]) -> Iterator[str]:
    options = Options(arguments, "-e --exclude")
    flags = [name for name, _ in options.given if name in ("-d", "-x", "-X", "-f", "--force")]
    excluded = [f"--exclude={pattern}" for pattern in options.values("-e --exclude")]
    names = would_clean(git, [*flags, *excluded], options.operands)
    if names:
        yield f"Deletes {count(len(names), 'untracked path')}: {_named(names, len(names))}."
    else:
        yield NO_UNTRACKED


def _push(git: Repository, arguments: Sequence[str]) -> Iterator[str]:
    options = Options(arguments, "-o --push-option --repo --receive-pack --exec")
    branch = git.run("symbolic-ref", "--quiet", "--short", "HEAD", may_fail=True) or "HEAD"
    remote = _remote(git, options, branch)
    refspecs, forced = options.operands[1:], options.has("-f --force --force-with-lease --mirror")
    if options.has("--mirror --prune"):
        yield f"Deletes branches on {remote} that are not here."
    if everything := [name for name in ("--all", "--branches", "--mirror", "--tags") if options.has(name)]:
        what = "every tag" if everything == ["--tags"] else "every branch"
        yield f"{'Force-pushes' if forced else 'Pushes'} {what} to {remote}."
    elif not refspecs:
        if f"remote.{remote}.push" in git.config or git.config.get("push.default") == "matching":
            yield f"{'Force-pushes' if forced else 'Pushes'} to {remote} the branches that git's settings name."
        elif git.config.get("push.default") in ("upstream", "tracking"):
            refspecs = [f"{branch}:{git.config.get(f'branch.{branch}.merge', branch)}"]
        else:
            refspecs = [branch]
    for refspec in refspecs:
        source, _, target = refspec.removeprefix("+").partition(":")
        source = branch if source in ("HEAD", "@") else source
        target = (target or source).removeprefix("refs/heads/")
        if refspec.lstrip("+") == ":":
            yield f"Pushes every branch that {remote} has too."
        elif options.has("-d --delete") or not source:
            yield f"Deletes {target} on {remote}."
        else:
            yield from _pushed(git, source, remote, target, forced=forced or refspec.startswith("+"))


def _remote(git: Repository, options: Options, branch: str) -> str:
    """Where a push goes, in git's order of precedence."""
    given = (*options.operands[:1], *options.values("--repo"))
    configured = (git.config.get(f"branch.{branch}.pushremote"), git.config.get("remote.pushdefault"))
    return next(filter(None, (*given, *configured)), git.config.get(f"branch.{branch}.remote", "origin"))


def _pushed(git: Repository, source: str, remote: str, target: str, *, forced: bool) -> Iterator[str]:
    if not (ours := git.commit(source)):
        raise NoAnswerError
    theirs = git.commit(f"refs/remotes/{remote}/{target}")
    commits = _commits(git, ours, "--not", theirs or f"--remotes={remote}")
    yield f"{'Force-pushes' if forced else 'Pushes'} {source} to {target} on {remote}, with {commits}."
    if forced and theirs:
        yield f"As of the last fetch, {remote} would lose {_commits(git, theirs, '--not', ours)}."


def _commits(git: Repository, *revisions: str) -> str:
    if not (total := int(git.run("rev-list", "--count", *revisions, "--"))):
        return "no commits"
    lines = git.run("rev-list", f"--max-count={MAX_NAMED}", "--format=%h %s", *revisions, "--").split("\n")
    return f"{count(total, 'commit')}: {_named(lines[1::2], total)}"


_ACTIONS = {"reset": _reset, "checkout": _checkout, "restore": _restore, "clean": _clean, "push": _push}
