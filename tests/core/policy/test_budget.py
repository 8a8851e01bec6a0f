import gc
import time
from itertools import count

import pytest

from shellgate.core.policy.reading.budget import STEPS_PER_SECOND, Budget, TooComplex
from shellgate.core.policy.verdict import Level

SECONDS = 0.05


def work(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def numbered(text, times):
    return "".join(text.replace("@", str(number)) for number in range(times))


def looped(body):
    return numbered("for v@ in a b c d e f g h i j k l m n o p; do ", 4) + body + "; done" * 4


class SlowGarbage:
    """Only the collector can free it, and that takes longer than the whole budget."""

    def __init__(self):
        self.cycle = self

    def __del__(self):
        work(SECONDS * 2)


@pytest.mark.parametrize("generation", [1, 2])
def test_a_garbage_collection_neither_uses_the_budget_up_nor_adds_to_it(generation):
    gc.collect()
    budget = Budget(seconds=SECONDS)
    SlowGarbage()
    assert gc.collect(generation)
    budget.spend(round(SECONDS * STEPS_PER_SECOND))
    assert not budget.is_spent
    with pytest.raises(TooComplex):
        budget.spend()
    assert budget.is_spent


def test_no_clock_changes_a_verdict(site, monkeypatch):
    for name in ("thread_time", "process_time", "monotonic", "perf_counter"):
        monkeypatch.setattr(time, name, count(step=1000).__next__)
    levels = {site.assess(line).level for line in ("echo hi", numbered("echo @\n", 500))}
    monkeypatch.undo()
    assert levels == {Level.ALLOWED}


def test_the_callers_depth_changes_no_verdict(site):
    def assess(line, depth):
        return assess(line, depth - 1) if depth else site.assess(line)

    for levels in range(20, 300, 20):
        line = "if a; then " * levels + "b" + "; fi" * levels
        assert assess(line, 0) == assess(line, 200)


LARGE = {
    "commands": numbered("echo @\n", 2900),
    "words": "echo " + numbered("w@ ", 19_000),
    "files": "cat " + numbered("src/w@ ", 2000),
    "a string": f"echo '{'a b ' * 250_000}'",
    "code": "python <<'E'\n" + "x = foo(bar, 1) + baz\n" * 15_000 + "E",
}
COSTLY = {
    "errors": '")' * 500_000,
    "reading again": "f()" * 10_000,
    "prefixes": "coproc " * 100 + "a",
    "starts of commands": "!{" * 500_000,
    "sheer length": "a" * 5_000_000,
    "documents": "<<a\n" * 250_000,
    "short scripts": looped(f"eval '{'f()' * 300}'"),
    "a long word": looped("echo " + "a" * 1_000_000),
    "escapes": looped("echo '" + r"\n" * 250_000 + "'"),
    "a long value": f"a='{'a ' * 250_000}'; " + looped("b=$a"),
    "wrappers": "env " * 19_000 + "a",
    "options": "rm " + f"-{'a' * 60} " * 16_000,
    "wildcards": "cat " + numbered("*/x@* ", 5000),
    "long paths": "cat " + numbered("a/" * 2000 + "@ ", 250),
    "filled slots": f"echo {'a' * 500_000} | xargs -I{{}} b " + "{} " * 1000,
}


@pytest.mark.parametrize("kind", LARGE)
def test_a_large_plain_line_fits(site, kind):
    assert site.assess(LARGE[kind]).level is Level.ALLOWED


@pytest.mark.parametrize("kind", COSTLY)
def test_each_kind_of_work_is_counted(site, kind):
    verdict = site.assess(COSTLY[kind])
    assert (verdict.level, "too long" in verdict.reasons[0]) == (Level.BLOCKED, True)


def test_a_line_that_is_too_complex_gets_one_piece_of_advice(gate):
    gate.configure('[command]\ndenyRules = ["forbidden"]')
    agent, line = gate.agent(), "true | " * 1001 + "true"
    answer = agent.run(line)
    assert (answer["status"], "Split it up" in answer.text, "way around" in answer.text) == ("blocked", True, False)
    assert "Split it up" in gate.cli("check", line).stdout
    denied = agent.run(f"{line} forbidden").text
    assert ("Split it up" in denied, "way around" in denied) == (False, True)
