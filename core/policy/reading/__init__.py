"""From a command line to its commands and words. Nothing in here judges them, or imports what does.

`syntax` parses a line, `walk` goes through its tree, `commands` reads each simple command, `words` expands its words,
and `runs` finds the programs that they start. `parts` has the values that come out.
"""
