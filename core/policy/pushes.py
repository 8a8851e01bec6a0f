"""Which branches a `git push` would change, and where. What cannot be told for sure raises `UnsureError`."""

import os
import re
from typing import NamedTuple

from .before_push import Before
from .checkouts import HEADS, TAGS, Checkout
from .git import Git
from .reading.options import Options
from .reading.parts import UNKNOWN, Run, word_set

_VALUED = "-o --push-option --repo --receive-pack --exec --recurse-submodules"
_PLAIN_OPTIONS = word_set(
    "-u --set-upstream -q --quiet -v --verbose --progress --no-progress --porcelain --verify --no-verify --atomic "
    "--thin --no-thin --no-follow-tags --no-tags --signed --no-signed -4 -6 --ipv4 --ipv6 -o --push-option"
)
_OPTIONS_THAT_KEEP_TARGETS = _PLAIN_OPTIONS | word_set(
    "-f --force --force-with-lease --force-if-includes -d --delete --tags --follow-tags"
)
_PLAIN_SERVER_OPTION = re.compile(r"ci\.skip|merge_request\.(create|draft|(title|target)=[^\n\\]*)")
_OF_THIS_BRANCH = re.compile(
    r"""git push( -[\w-]+)* [\w.-]+ ("?)\$\(git (branch --show-current|rev-parse --abbrev-ref HEAD)\)\2( 2>&1)?"""
)
_NAME = re.compile(r"(?!(?:refs|heads|tags|remotes)/|(?:\w+_)?HEAD\Z|-|@\Z)(?!.*@\{)[^\0-\x20*?[\\:^~]+", re.IGNORECASE)


class UnsureError(Exception):
    pass


class Destination(NamedTuple):
    remote: str  # a name or a URL
    branch: str
    is_plain: bool  # it surely adds commits to a branch, and does no more


class Push:
    def __init__(self, run: Run) -> None:
        is_of_this_branch = bool(_OF_THIS_BRANCH.fullmatch(run.origin.text))  # as if it named none
        words = run.words[:-1] if is_of_this_branch else run.words
        git = Git(words[1:], run.cwd)
        self._options = Options(git.arguments, _VALUED)
        self._refspecs = self._options.operands[1:]
        # The reading takes a variable's likeliest value, which is not enough here.
        has_expansion = not is_of_this_branch and re.search(r"\spush\b.*[$`]", run.origin.text, re.DOTALL)
        if has_expansion or UNKNOWN in "".join(words) or not git.has_plain_options:
            raise UnsureError
        if any(name not in _OPTIONS_THAT_KEEP_TARGETS for name, _ in self._options.given):
            raise UnsureError

    def named_branches(self) -> list[str]:
        """By its words alone."""
        return [refspec.lstrip("+").rpartition(":")[2].removeprefix(HEADS) for refspec in self._refspecs]

    def destinations(self, checkout: Checkout, before: Before) -> list[Destination]:
        if not before.is_known or checkout.includes_files:
            raise UnsureError
        if before.switched and any(key.startswith("includeif.onbranch") for key in checkout.config):
            raise UnsureError
        if remotes := self._options.operands[:1]:
            if self._refspecs or self._options.has("--tags"):
                return [one for spec in self._refspecs for one in self._by_refspec(remotes[0], spec, checkout, before)]
        elif self._options.has("--tags"):
            return []
        found = []
        for branch in heads(checkout, before):
            remote = remotes[0] if remotes else _remote_of(branch, checkout, before)
            if checkout.config.get("push.default") == "matching":
                raise UnsureError
            target = _target_of(branch, remote, checkout, before)
            found.append(Destination(remote, target, self._is_plain(remote, checkout)))
        return found

    def _by_refspec(self, remote: str, refspec: str, checkout: Checkout, before: Before) -> list[Destination]:
        is_plain = self._is_plain(remote, checkout) and not refspec.startswith(("+", ":")) and refspec != "tag"
        source, has_target, target = refspec.removeprefix("+").partition(":")
        if (target or source).startswith(TAGS):
            return [Destination(remote, "", is_plain=False)]
        is_head = source in ("HEAD", "@")
        name = source.removeprefix(HEADS)
        is_branch = is_head or _is_branch(name, checkout, before)
        if has_target:
            branch = _checked(target.removeprefix(HEADS))
            is_to_branch = target.startswith(HEADS) or (is_branch and not _is_tag(branch, checkout, before))
            return [Destination(remote, branch, is_plain and is_to_branch)]
        if is_head:
            if f"remote.{remote}.push" in checkout.config:
                raise UnsureError
            return [Destination(remote, branch, is_plain) for branch in heads(checkout, before)]
        return [Destination(remote, _target_of(_checked(name), remote, checkout, before), is_plain and is_branch)]

    def _is_plain(self, remote: str, checkout: Checkout) -> bool:
        options = self._options
        if checkout.is_on(f"remote.{remote}.mirror"):
            raise UnsureError
        if any(name not in _PLAIN_OPTIONS for name, _ in options.given) or "push.pushoption" in checkout.config:
            return False
        if checkout.is_on("push.followtags") and not options.has("--no-follow-tags"):
            return False
        recurses = checkout.config.get("push.recursesubmodules") in ("on-demand", "only")
        recurses |= checkout.is_on("submodule.recurse") and os.path.lexists(f"{checkout.top}/.gitmodules")
        return not recurses and all(map(_PLAIN_SERVER_OPTION.fullmatch, options.values("-o --push-option")))


def heads(checkout: Checkout, before: Before) -> list[str]:
    """The branches that may be checked out by then."""
    branches = [checkout.head, *before.switched] if before.may_stay else before.switched
    if any(checkout.references.get(HEADS + branch) for branch in branches):
        raise UnsureError
    return [_checked(branch) for branch in branches]


def _checked(branch: str) -> str:
    """Refuses what git may take for another name, such as `heads/main`."""
    if not _NAME.fullmatch(branch):
        raise UnsureError
    return branch


def _is_branch(name: str, checkout: Checkout, before: Before) -> bool:
    exists = HEADS + name in checkout.references or name in before.made
    return exists and not _is_tag(name, checkout, before)


def _is_tag(name: str, checkout: Checkout, before: Before) -> bool:
    return TAGS + name in checkout.references or name in before.tags


def _may_get_upstream(branch: str, checkout: Checkout, before: Before) -> bool:
    if branch not in before.made:
        return HEADS + branch not in checkout.references and branch in before.switched
    return before.may_track or checkout.config.get("branch.autosetupmerge") in ("always", "inherit")


def _remote_of(branch: str, checkout: Checkout, before: Before) -> str:
    """In git's order of precedence."""
    config = checkout.config
    if remote := config.get(f"branch.{branch}.pushremote") or config.get("remote.pushdefault"):
        return remote
    if len(checkout.remotes) > 1 and _may_get_upstream(branch, checkout, before):
        raise UnsureError
    return config.get(f"branch.{branch}.remote") or checkout.own_remote or "origin"


def _target_of(branch: str, remote: str, checkout: Checkout, before: Before) -> str:
    """Where a branch goes if the command does not say. git's settings hold for `git push origin fix` too."""
    config = checkout.config
    if f"remote.{remote}.push" in config or checkout.references.get(HEADS + branch):
        raise UnsureError
    if config.get("push.default") not in ("upstream", "tracking"):
        return branch
    if _may_get_upstream(branch, checkout, before):
        raise UnsureError
    return _checked(config.get(f"branch.{branch}.merge", branch).removeprefix(HEADS))
