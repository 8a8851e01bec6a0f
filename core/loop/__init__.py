"""Plumbing for the event loop: tasks, timers, and waiting for a change."""
