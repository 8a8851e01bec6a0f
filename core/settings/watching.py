"""Hears from the kernel that a file was saved.

watchfiles looks at what the kernel has told it once a step, in a thread that cannot be woken in between. So the step
sets what an idle daemon costs, and the longest that the process's exit waits for that thread.
"""

import asyncio
import errno
import glob
import os
import threading
from collections.abc import Awaitable, Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import watchfiles

STEP_MS = 200
RETRY_SECONDS = 1.0


async def watch(paths: Iterable[Path], on_save: Callable[[], Awaitable[None]], folders: Iterable[Path] = ()) -> None:
    """Runs for ever, or raises OSError. It watches the folders, since editors save by renaming, and follows links.

    Every TOML file in `folders` counts too. They need not exist yet.
    """
    loop, stop = asyncio.get_running_loop(), threading.Event()
    saves = _saves(tuple(paths), tuple(folders), stop)
    thread = ThreadPoolExecutor(1, "settings")  # the default pool would never get its thread back
    try:
        while await loop.run_in_executor(thread, next, saves, False):
            await on_save()
    finally:
        stop.set()
        thread.submit(saves.close)
        thread.shutdown(wait=False)


def _saves(paths: tuple[Path, ...], folders: tuple[Path, ...], stop: threading.Event) -> Generator[bool, None, None]:
    """Yields after each save, and after the start of each watch, for a save that came before it."""
    while not stop.is_set():  # once more whenever a link gets another target, or one of `folders` changes
        files, has_begun = _files(paths, folders), False
        whole = _with_targets(folders)
        watched = whole | {os.path.dirname(file) for file in files}
        try:
            with closing(_changes(watched, stop)) as steps:
                for changes in steps:
                    changed = {path for _, path in changes}
                    if not has_begun or changed & files or whole & set(map(os.path.dirname, changed)):
                        has_begun = True
                        yield True
                        if changed & whole or _files(paths, folders) != files:
                            break
        except UnicodeError:
            raise OSError(errno.EILSEQ, "the name of their folder is not UTF-8") from None
        except (RuntimeError, FileNotFoundError):  # a name in a folder is not UTF-8, or a folder has just gone
            yield True
            stop.wait(RETRY_SECONDS)


def _changes(folders: set[str], stop: threading.Event) -> Generator[set[tuple[watchfiles.Change, str]], None, None]:
    """What has changed in each step, which may be nothing."""
    return watchfiles.watch(
        *(folder for folder in folders if os.path.isdir(folder) and os.access(folder, os.R_OK)),
        watch_filter=None,
        recursive=False,
        step=STEP_MS,
        debounce=0,
        rust_timeout=1,
        yield_on_timeout=True,
        stop_event=stop,
        debug=False,
        force_polling=False,  # it would poll on WSL, which takes a look at every file in the folders
    )


def _files(paths: tuple[Path, ...], folders: tuple[Path, ...]) -> set[str]:
    inside = [folder / name for folder in folders for name in glob.glob("*.toml", root_dir=folder)]
    return _with_targets([*paths, *folders, *inside])


def _with_targets(paths: Iterable[Path]) -> set[str]:
    return {name for path in paths for name in (str(path), os.path.realpath(path))}
