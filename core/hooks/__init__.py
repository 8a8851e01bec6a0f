"""The daemon's side of a client's own commands and edits.

    before-hook ─► `gate` assesses and asks ─► a clearance, and a ticket
    the client's shell ─► `exec_session` picks the clearance up, and follows the command
    after-hook ─► `gate` closes the step if no shell did, and `output_masking` hides secrets in its output

Each step is asked about once and finishes once, under one id. A read is no step: it has only the after-hook.
"""
