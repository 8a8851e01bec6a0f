"""A keeper holds one hosted client's terminal, so that the client outlives every viewer and the daemon.

    person ── attach ──┐
                       ├── keeper ── PTY ── client
    daemon ── watch ───┘

It lives long and must stay small, so nothing in here imports asyncio or pydantic.
"""
