"""The daemon and everything it owns. Nothing in here draws on a screen."""

__version__ = "0.1.0"
