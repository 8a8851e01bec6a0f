"""opencode's sessions. Our plugin tells of everything but the exit, and gives a subagent's events its parent's id."""

from .sessions import Happening, SessionReader


class OpencodeSessions(SessionReader):
    happenings = {
        "SessionStart": Happening.STARTED,
        "UserPromptSubmit": Happening.PROMPTED,
        "OurToolUse": Happening.STEPPED,
        "PermissionRequest": Happening.ASKED,
        "PermissionResult": Happening.ANSWERED,
        "Stop": Happening.FINISHED,
        "Interrupt": Happening.INTERRUPTED,
        "StopFailure": Happening.FAILED,
        "SessionEnd": Happening.ENDED,
    }
    takes_notes_with_prompt = False
    shares_connection = True
