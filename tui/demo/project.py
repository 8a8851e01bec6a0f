"""The small project that the demo's agent works on."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

_FILES = {
    "README.md": "# orchard\n\nCounts fruit.\n",
    ".gitignore": ".env\n",
    ".env": "ORCHARD_URL=https://orchard.example/api\nREGION=north\nBASKET_LIMIT=40\nREPORT_HOUR=6\n",
    "orchard.py": "def total(baskets):\n    return sum(baskets.values())\n",
    "check.sh": r"""
for name in counts_one_basket counts_many_baskets ignores_empty_baskets rejects_negative_counts; do
    printf '%-40s' "test_$name"; sleep 0.2; printf '\033[32mPASSED\033[0m\n'
done
printf '%-40s' test_finds_the_largest
grep -q largest orchard.py || { printf '\033[31mFAILED\033[0m\n'; exit 1; }
printf '\033[32mPASSED\033[0m\n\033[1;32m5 passed\033[0m\n'
""",
    "serve.sh": f"exec {shlex.quote(sys.executable)} serve.py\n",
    "serve.py": r"""
import socket, time

with socket.create_server(("127.0.0.1", 0)) as server:
    print(f"\033[1;36morchard\033[0m is ready on port {server.getsockname()[1]}")
    while True:
        time.sleep(2)
        print(f"\033[2m{time.strftime('%T')}\033[0m GET /baskets \033[32m200\033[0m")
""",
    "release.sh": r"""
printf '\033[1mVersion to release:\033[0m '; read -r version
for percent in 10 35 60 85 100; do printf '\rpacking %s %3d%%' "$version" "$percent"; sleep 0.15; done
printf '\n\033[32mpacked\033[0m orchard-%s\n' "$version"
""",
    "sign.sh": r"""
printf 'Passphrase (anything will do): '
stty -echo; read -r passphrase; stty echo
printf '\n\033[32msigned\033[0m\n'
""",
    "bench.sh": r"""
for row in total:21 largest:16 sort:9 export:5; do
    printf '%-9s\033[35m%s\033[0m %s0k/s\n' "${row%:*}" "$(printf "%${row#*:}s" | sed 's/ /■/g')" "${row#*:}"
done
printf 'measured against %s\n' "${1:-production}"
""",
    # The watcher outlives the daemon, but not the scratch folder.
    "watch.sh": "trap '' HUP; while [ -e watch.sh ]; do sleep 1; done\n",
    "index.sh": r"""
sh watch.sh >/dev/null 2>&1 &
number=0
while [ $((number += 1)) -le 40 ]; do echo "indexed $number/40 baskets"; sleep 0.05; done
""",
}
_GIT_SETUP = """
git init -b main && git init --bare ../origin.git && git remote add origin ../origin.git
git config user.name demo; git config user.email demo@example.invalid
git config commit.gpgSign false; git config core.hooksPath /dev/null
git add . && git commit -m 'Count fruit' && git push -u origin main
git worktree add -b faster ../orchard-faster
"""


def second_worktree(workspace: Path) -> Path:
    return workspace.with_name(f"{workspace.name}-faster")


def create(workspace: Path) -> None:
    for name, content in _FILES.items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(content.lstrip("\n"), encoding="utf-8")
    if shutil.which("git"):
        subprocess.run(["sh", "-c", _GIT_SETUP], cwd=workspace, capture_output=True)
    if not (second := second_worktree(workspace)).exists():  # there is no git
        shutil.copytree(workspace, second)
    (workspace / "build").mkdir()  # git knows nothing of it, so removing it asks
    for number in range(3):
        (workspace / f"build/part-{number}.o").write_bytes(bytes(16384))
