"""What `write_file` and `apply_diff` share: the card's diff, the check that the card is still true, and the write."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from ..calls.result import Result, Status
from ..calls.work import MAX_CARD_CHARS, Plan, Preview
from ..errors import Refusal
from ..files import differences, disk, jobs
from ..policy import effects
from ..policy.verdict import Level
from .file_work import file_work
from .paths import Target
from .tool import Context
from .whereabouts import Whereabouts

# From the file as it is: what to write, or None if the edit fails or is only tried; and the result.
Change = Callable[[disk.Version], tuple[bytes | None, Result]]


def check_names_a_file(argument: str, path: str) -> None:
    if path.rpartition("/")[2] in ("", ".", ".."):
        raise Refusal(f"`{argument}` names a folder. Give the file's name too.")


async def plan_edit(context: Context, target: Target, change: Change, where: Whereabouts) -> Plan:
    call = context.call
    workers = context.workers
    changed = f"{target.shown} changed while its card waited, so nothing was written. Read it again."
    rests_on: dict[str, str] = {}
    if target.verdict.level is Level.ASKS or call.decided_by:
        with suppress(Refusal):  # the preview says why
            rests_on[changed] = await workers.read(lambda: disk.read(target.path).digest)

    def read() -> disk.Version:
        old = disk.read(target.path)
        if rests_on and rests_on[changed] != old.digest:
            raise Refusal(changed)
        return old

    def try_out(old: disk.Version) -> tuple[bytes | None, Result]:
        disk.check_workspace(target.path, context.workspace)
        content, result = change(old)
        disk.check_size(f"{target.shown} would have", len(content or b""))
        return content, result

    def check_still_wanted() -> None:
        if call.abandoned or call.result:
            raise Refusal(jobs.CANCELLED)
        if not call.within_deadline():
            raise Refusal(jobs.OVERDUE)

    def preview() -> Preview | Result:
        return jobs.Job(jobs.EDIT_WORK_SECONDS, check_still_wanted).run(draw_card)

    def draw_card() -> Preview | Result:
        old = read()
        content, result = try_out(old)
        if content is None:  # nobody is asked for nothing, unless the answer would show a secret
            return Preview(digest=old.digest) if target.is_secret else result
        return Preview(diff=differences.unified(old.content, content, MAX_CARD_CHARS), digest=old.digest)

    def write(old: disk.Version, content: bytes) -> None:
        if call.step:
            context.timeline.write(call.step, target.path, old, content, context.workspace)
        else:
            jobs.commit()
            disk.replace(target.path, old, content, workspace=context.workspace)

    def edit() -> Result:
        old = read()
        content, result = try_out(old)
        if content is None:
            return result
        if not old.stamp:
            result = result.with_notes(*where.of_new_file())
        if content != old.content or not old.stamp:
            write(old, content)
        if call.tool_name == "write_file" or not workers.seen.has_changed(call.client.id, target.path, old):
            workers.seen.note(call.client.id, target.path, disk.Version(content, disk.stamp_of(target.path)))
        if (names := disk.names_of(target.path)) > 1:
            result = result.with_notes(f"The file has {names} names (hard links), and all have the new content.")
        return result.with_notes(*where.of_write())

    async def edit_and_tell_watchers() -> Result:
        running = {
            shell.running: shell.running.transcript.size for shell in context.pool.shells.values() if shell.running
        }
        result = await workers.edit(edit, target.path)
        for command, size in (
            running.items() if result.status is Status.COMPLETED and not result.fields.get("dryRun") else ()
        ):
            command.size_at_edit = size
        return result

    start = file_work(context, edit_and_tell_watchers, where)
    return Plan(
        start,
        replace(target.verdict, effects=effects.of_edit(target.path)),
        target.subject,
        context.workspace,
        preview=preview,
        rests_on=rests_on,
        may_change=(target.path,),
        stores_changes=True,
        named_paths=(target.path,),
    )
