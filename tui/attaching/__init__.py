"""Puts a hosted agent's own screen on the person's terminal. Bytes pass raw both ways, so there is no Textual here."""

from .session import Outcome, attach, leave_key

__all__ = ["Outcome", "attach", "leave_key"]
