"""Runs a command for `shellgate exec` as `bash -c` would, and copies its output to the daemon on the side.

    caller ── front ── pump ── bash

The front is the process that the caller started. It passes signals on, and ends when and how bash does. The pump
passes output on. It outlives the front for as long as a background job holds a stream, so that job gets no SIGPIPE.
Nothing here waits for the daemon, but for a moment at the end.
"""
