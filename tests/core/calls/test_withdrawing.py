import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from shellgate.core.calls.approvals import Approvals
from shellgate.core.calls.call import Event
from shellgate.core.calls.pipeline import Pipeline
from shellgate.core.calls.work import Plan
from shellgate.core.loop.changes import Changes
from shellgate.core.places import Places
from shellgate.core.policy.rulebook import rulebook_of
from shellgate.core.policy.verdict import Level, Verdict
from shellgate.core.processes.identity import Client
from shellgate.core.settings.live import LiveSettings


@pytest.mark.parametrize("level", [Level.ALLOWED, Level.ASKS])
def test_a_call_that_is_cancelled_while_it_is_assessed_ends_once_and_never_starts(tmp_path, level):
    events = []

    async def plan(call):
        await asyncio.sleep(0)
        pipeline.abandon(call)
        return Plan(pytest.fail, Verdict(level))

    async def story():
        return await pipeline.outcome(pipeline.begin(Client("id", "tester"), "tool", {}))

    recorder = SimpleNamespace(record=lambda call, event: events.append(event))
    places = Places(tmp_path, tmp_path)
    pipeline = Pipeline(
        plan=plan,
        settings=LiveSettings(places, rulebook_of(str(places.home))),
        approvals=Approvals(Changes()),
        recorder=recorder,
        on_end=lambda: None,
        start_task=asyncio.create_task,
        is_watched=lambda: True,
        safeguard=SimpleNamespace(judge=AsyncMock(side_effect=lambda plan, _: plan), catch_up=lambda: None),
        steps=SimpleNamespace(begin=pytest.fail),
        hiding=SimpleNamespace(prepare=AsyncMock(), text=str),
        agents=SimpleNamespace(identified=lambda client: client),
        expired=SimpleNamespace(take=lambda call, plan: None),
    )
    assert asyncio.run(story()).text == "The call was cancelled, so nothing ran."
    assert [event for event in events if event is not Event.ALLOWED] == [Event.PREFLIGHT, Event.WITHDRAWN]
