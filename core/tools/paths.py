"""A file tool's path: where it leads, and what the policy says to that."""

import os
from typing import Annotated, NamedTuple

from pydantic import StringConstraints

from ..files import disk
from ..policy.verdict import Risk, Verdict
from ..policy.zones import MAX_PATH_CHARS
from .tool import Context, Text

PathText = Annotated[Text, StringConstraints(max_length=MAX_PATH_CHARS)]


class Target(NamedTuple):
    path: str  # absolute, with links resolved
    shown: str  # for the model, so from its start folder
    subject: str  # the call in a few words, for cards and records, so from the workspace
    verdict: Verdict
    is_secret: bool


def judge(context: Context, given: str, *, reads: bool = False, writes: bool = False) -> Target:
    host = context.host
    if writes:
        context.refuse_placeholders(given, "nothing was written")
    zones, bounds = host.zones, host.bounds and host.bounds.as_on_disk()
    written = os.path.join(context.start_folder, zones.home + given[1:] if given.split("/")[0] == "~" else given)
    path = host.resolve(written)
    seen = bounds.inside(path) if bounds else path  # what commands call it
    names = sorted({seen, *zones.resolve(written, "/", wildcards=False)} if seen == path else {seen})
    if writes and disk.names_of(path) > 1:  # the edit reaches its other names too
        names += [
            str(own)
            for own in (host.places.config, host.places.workspace_config)
            if own.exists() and own.samefile(path)
        ]
    reading = [risk for name in names if reads and (risk := zones.reading(name))]
    risks = (zones.writing(name, by_tool=True, by_detour=seen != written) for name in names if writes)
    writing = list(filter(None, risks))
    if bounds and (risk := bounds.writing(path) if writes else bounds.reading(path)):
        writing.append(risk)
    if writes and not writing and context.settings.command.approval_mode == "always-ask":
        writing = [Risk("edits a file, and the mode is always-ask")]
    from_workspace = "." if path == zones.workspace else zones.show(seen)
    subject = f"{context.call.tool_name} {from_workspace}"
    shown = context.show(seen)
    return Target(path, shown, subject, context.policy().judge(subject, [*writing, *reading]), bool(reading))
