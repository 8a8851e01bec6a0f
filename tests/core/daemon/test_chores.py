import asyncio
from types import SimpleNamespace

from shellgate.core.daemon import chores
from shellgate.core.loop.changes import Changes


def test_signs_of_life_go_on_after_a_call_that_was_over_at_once(monkeypatch):
    monkeypatch.setattr(chores, "ALIVE_SECONDS", 0)

    async def story():
        changes, calls, alive = Changes(), [], asyncio.Event()
        journal = SimpleNamespace(open=calls, still_alive=alive.set)
        chore = asyncio.create_task(chores._show_signs_of_life(changes, lambda: calls, journal))
        await asyncio.sleep(0)
        calls.append("quick")
        changes.announce()
        calls.clear()
        await asyncio.sleep(0)
        alive.clear()
        calls.append("long")
        changes.announce()
        await asyncio.wait([chore, asyncio.create_task(alive.wait())], return_when=asyncio.FIRST_COMPLETED)
        assert not chore.done()

    asyncio.run(story())
