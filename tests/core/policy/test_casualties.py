"""Which files a line would remove or overwrite. Nothing is run here but the set-up."""

import os
import subprocess

import pytest

from shellgate.core.places import Places
from shellgate.core.policy import casualties
from shellgate.core.policy.assess import Policy
from shellgate.core.policy.zones import Zones
from shellgate.core.settings.model import CommandRules

SETUP = """
git init -q -b main . && git config user.name n && git config user.email n@example.com
mkdir -p d/sub e/sub && for f in a b c.log d/a d/sub/x.log e/a e/only e/sub/x.log a.gz; do echo $f > $f; done
printf 'ignored\\n.env\\n' > .gitignore; ln -s b link; ln -s d dirlink
printf 'clean:\\n\\trm -f c.log "$$X"\\n' > Makefile; echo 'cd d; : > "$1"' > wipe.sh
git add . && git commit -qm first
git checkout -qb other && echo theirs > ignored && git add -f ignored && git commit -qm other && git checkout -q main
git worktree add -q --detach ../side && echo 1 > ../side/.env
echo changed > a; echo staged > d/a; git add d/a; echo 1 > new; echo 1 > 'q"uote'; echo mine > ignored
git update-index --assume-unchanged b
"""


@pytest.fixture(scope="module")
def find(tmp_path_factory):
    root = tmp_path_factory.mktemp("casualties").resolve()
    workspace = root / "project"
    workspace.mkdir()
    (root / "scratch").touch()
    env = {"PATH": os.environ["PATH"], "HOME": str(root / "home")}
    subprocess.run(["sh", "-ec", SETUP], cwd=workspace, env=env, check=True)
    zones = Zones(Places(workspace, root / "gate"), env, [])

    def find(line, mode="never-ask"):
        verdict = Policy(CommandRules(approvalMode=mode), zones).assess(line, str(workspace))
        found = casualties.find(verdict.effects, zones, env)
        taken = {os.path.relpath(path, workspace) + ">" * written for path, written in found.sure.items()}
        return taken, {os.path.relpath(path, workspace) for path in found.named}

    return find


@pytest.mark.parametrize(
    ("line", "taken"),  # `>` marks what is written into
    [
        ("rm a link d nothing", "a link"),
        ("rm -r dirlink/ e", "d e"),
        ("unlink a; shred b; truncate -s0 c.log", "a b> c.log>"),
        (": > link; echo >> a; make &> c.log; ls 2> /dev/null > fresh", "b> c.log>"),
        ("ls | tee a; ls | tee -a b", "a>"),
        ("mv a b", "b"),
        ("mv a d", "d/a"),
        ("mv -n a b; cp -n a b; ln a b; mv a fresh", ""),
        ("mv a fresh && rm fresh", "a"),
        ("cp a link; install -m 644 a c.log; ln -sf a new", "b> c.log new"),
        ("cp -t d a b", "d/a>"),
        ("cp -r d/. e", "e/a> e/sub/x.log>"),
        ("ln -sfn e dirlink", "dirlink"),
        ("ln -sfn a d", "d/a"),
        ("sed -i s/a/b/ *.log; sed s/a/b/ a; perl -pi -e 1 b", "c.log> b>"),
        ("dd if=a of=b; sort -o a a; curl -o c.log localhost", "a> b> c.log>"),
        ("gzip c.log; xz -k b; zstd b; gzip -c b; gunzip -f a.gz", "c.log> a.gz> a>"),
        ("rsync -a --delete --exclude sub d/ e", "e/a e/only"),
        ("rsync -a --delete larch.example:d/ e", "e"),
        ("find . -name '*.log' -delete", "c.log d/sub/x.log e/sub/x.log"),
        ("find d -name '*.log' -exec sed -i s/a/b/ {} +", "d/sub/x.log>"),
        ("find . -type d -empty -delete", ""),
        ('cd d && f=sub && rm "$f"/*.log', "d/sub/x.log"),
        ("for f in a b; do rm $f; done", "a b"),
        ("git checkout -- d", "d/a>"),
        ("git -C d restore ../a", "a>"),
        ("git reset --hard", "a> b> d/a>"),
        ("git checkout other", "ignored>"),
        ("git checkout -b topic; git restore --staged .; git stash; git reset; git clean -n; git rm e/a", ""),
        ("git rm -f a", "a>"),
        ("git clean -f", 'new q"uote'),
        ("git worktree remove side", "../side/.env"),
        ("""python -c 'open("a", "w"); open("b", "a"); open("new"); os.remove("c.log")'""", "a> c.log"),
        ("""python -c 'shutil.rmtree("d"); os.replace("a", "b"); os.system("rm new")'""", "d b> new"),
        ("""node -e 'fs.writeFileSync("a", "")'""", "a>"),
        ("make clean; sh wipe.sh a", "c.log d/a>"),
        ("echo > ../scratch", ""),
        ("ssh larch.example 'rm a; sh wipe.sh a'; docker exec box rm a; kubectl exec pod -- rm a", ""),
        ("ssh larch.example 'cat b' > a", "a>"),
        ("GIT_WORK_TREE=../side git checkout -- .; git --work-tree ../side clean -f", ""),
    ],
)
def test_what_a_line_takes(find, line, taken):
    assert find(line)[0] == set(taken.split())
    assert find(line, "ask-when-needed")[0] == set(taken.split())


def test_a_line_names_what_it_may_change(find):
    assert find("echo x >> a; cat b; sleep 4; pip install .")[1] == {"a", "install"}
    assert find("mv *.log d/sub; gzip b")[1] >= {"c.log", "d/sub", "b", "b.gz"}
