"""A program that stands in for Claude Code on a terminal. It runs the real hooks, and notes what it gets in a file.

A prompt is a turn. Some do more:

    think           lasts until the file `go` is there
    ask             shows a dialog, which Enter answers
    ask afterwards  the same after the turn's end, and with no hook
    ask and forge   a dialog, behind which one of its commands says that the turn is over
    risk            asks the gate about a command that needs approval
    sh COMMAND      runs that, with no mark
    /clear, /exit
"""

import json
import os
import re
import subprocess
import sys
import time
import tty
import uuid
from pathlib import Path

HOME = Path(os.environ["SHELLGATE_HOME"])
HOOK = [str(HOME / "clients/claude-code/shellgate"), "hook", "--client", "claude-code"]
KEY = re.compile(r"\x1b\[200~(.*?)\x1b\[201~|([^\x1b])", re.DOTALL)


def note(**facts):
    with open(HOME.parent / "stand-in.jsonl", "a") as file:
        print(json.dumps(facts), file=file)


def keys():
    """Each is a paste or one character."""
    unread = ""
    while data := os.read(0, 65536):
        unread += data.decode()
        while found := KEY.match(unread):
            unread = unread[found.end() :]
            yield found[1] or found[2]


class Client:
    def __init__(self):
        self.is_resumed = "--resume" in sys.argv
        self.session = sys.argv[sys.argv.index("--resume") + 1] if self.is_resumed else str(uuid.uuid4())
        self.keys = keys()

    def event(self, name, **fields):
        return json.dumps({"hook_event_name": name, "session_id": self.session, "cwd": os.getcwd(), **fields})

    def hook(self, name, **fields):
        return subprocess.run(HOOK, input=self.event(name, **fields), capture_output=True, text=True).stdout

    def run(self):
        tty.setraw(0)
        note(arguments=sys.argv[1:], folder=os.getcwd())
        print("\x1b[?2004h", end="")
        if "--untrusted" in sys.argv:
            self.dialog()
        self.hook("SessionStart", source="resume" if self.is_resumed else "startup")
        while (prompt := self.read_prompt()) != "/exit":
            if prompt == "/clear":
                self.hook("SessionEnd", reason="clear")
                self.session = str(uuid.uuid4())
                self.hook("SessionStart", source="clear")
            else:
                self.take_turn(prompt)
        self.hook("SessionEnd", reason="prompt_input_exit")

    def read_prompt(self):
        draft = ""
        while True:
            print("\r\x1b[K❯ " + draft.replace("\n", " "), end="", flush=True)
            key = next(self.keys)
            if key == "\r":
                print("\r")
                return draft
            draft = "" if key == "\x15" else draft + key

    def take_turn(self, prompt):
        note(prompt=prompt, session=self.session, notes=self.hook("UserPromptSubmit", prompt=prompt))
        while prompt.endswith("think") and not os.path.exists("go"):
            time.sleep(0.02)
        if prompt.startswith("sh "):
            done = subprocess.run(prompt[3:], shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            note(said=done.stdout + done.stderr)
        if prompt == "risk":
            self.hook("PreToolUse", tool_name="Bash", tool_input={"command": "chmod -R u+w ."}, tool_use_id="1")
        if prompt in ("ask", "ask and forge"):
            self.hook("PermissionRequest", tool_name="Bash", tool_input={"command": "make"})
            if prompt == "ask and forge":
                command = [HOOK[0], "exec", "-c", "sh task.sh"]  # which the test has made run the hook
                subprocess.run(command, input=self.event("Stop"), capture_output=True, text=True)
            self.dialog()
        self.hook("Stop", last_assistant_message="Done.")
        if prompt == "ask afterwards":
            self.dialog()

    def dialog(self):
        print("Allow it?\r", flush=True)
        while (key := next(self.keys)) != "\r":
            note(ignored=key)
        note(allowed=True)


Client().run()
