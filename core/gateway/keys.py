"""What lets a caller in: the workspace's token, and the launch codes that are traded for it."""

import hashlib
import secrets
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from ..control.replies import BridgeState
from ..errors import Refusal
from ..loop.expiry import Expiry
from ..records import stored

MAX_CODES = 100  # the oldest goes
MAX_GUESSES, GUESS_SECONDS = 10, 60


class _StoredToken(BaseModel):
    v: Literal[1] = 1
    token: str = Field(default="", pattern=r"^[!-~]{32,}$")


class Token:
    def __init__(self, path: Path) -> None:
        self._path, self._value = path, ""

    @property
    def value(self) -> str:
        self.load()
        return self._value

    def load(self) -> None:
        """Makes one if there is none."""
        try:
            self._value = self._value or stored.load(self._path, _StoredToken).token or self.rotate()
        except OSError as error:
            raise Refusal(f"Cannot read {self._path}: {error.strerror}. Remove it, and a new token is made.") from None

    def rotate(self) -> str:
        value = secrets.token_hex(32)
        stored.save(self._path, _StoredToken(token=value))
        self._value = value
        return value

    def matches(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(), self.value.encode())


@dataclass(slots=True)
class Launch:
    expiry: Expiry
    site_url: str | None  # where the tab goes once it is paired
    state: BridgeState = "waiting"


class LaunchCodes:
    def __init__(self) -> None:
        self._launches: dict[bytes, Launch] = {}  # by digest, so that the time of a look-up tells nothing

    def issue(self, seconds: float, site_url: str | None) -> str:
        code = secrets.token_hex(16)
        self._launches[_digest(code)] = Launch(Expiry(seconds), site_url)
        if len(self._launches) > MAX_CODES:
            del self._launches[next(iter(self._launches))]
        return code

    def unspent(self, code: str) -> Launch | None:
        launch = self._launches.get(_digest(code))
        return launch if launch and launch.state != "paired" and launch.expiry.seconds_left else None

    def state(self, code: str) -> BridgeState:
        return launch.state if (launch := self._launches.get(_digest(code))) else "waiting"

    def clear(self) -> None:
        self._launches.clear()


class Guesses:
    """Counts wrong codes. Past the limit no code is looked at, right or wrong."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=MAX_GUESSES)

    @property
    def too_many(self) -> bool:
        return len(self._times) == MAX_GUESSES and time.monotonic() - self._times[0] < GUESS_SECONDS

    def note(self) -> None:
        self._times.append(time.monotonic())

    def forget(self) -> None:
        self._times.clear()


class Keys:
    def __init__(self, token_file: Path) -> None:
        self.token, self.codes = Token(token_file), LaunchCodes()
        # Apart, since any web page can ask for the landing page, and must not lock the extension out by it.
        self.landing_guesses, self.redeem_guesses = Guesses(), Guesses()

    def issue(self, seconds: float, site_url: str | None) -> str:
        """A person asks, so earlier guesses no longer count against them."""
        self.landing_guesses.forget()
        self.redeem_guesses.forget()
        return self.codes.issue(seconds, site_url)


def _digest(code: str) -> bytes:
    return hashlib.sha256(code.encode(errors="replace")).digest()
