"""The dashboard on a scratch workspace, with scripted agents."""
