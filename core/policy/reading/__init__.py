"""From a command line to its commands and words. Nothing in here judges them."""
