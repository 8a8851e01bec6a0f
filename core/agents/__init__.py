"""Who an agent is, its state, its pause, the person's messages to it, and notices about it."""
