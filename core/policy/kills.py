"""Commands that end processes by name or by port, and so may hit the person's. For one line, seen in order."""

import re
from collections.abc import Iterator, Sequence

from .reading.options import Options
from .reading.parts import UNKNOWN, Run, word_set
from .verdict import ByName, ByPort, Kill, Reach, Risk, Selector

ENDS_PROCESSES = "ends processes that may be yours"
MAX_FINDERS = 20  # of one line
_SIGNAL = re.compile(r"-(?:\d+|SIG\w+|(?i:HUP|INT|QUIT|ABRT|KILL|USR[12]|TERM|CONT|STOP|TSTP|WINCH))")
_PGREP_VALUED = (
    "-d -g -G -P -s -t -u -U -F -O -r --delimiter --pgroup --group --parent --session --terminal --euid --uid "
    "--pidfile --older --runstates --signal --ns --nslist --cgroup"
)
_KILLALL_VALUED = "-s -u -o -y -n -Z --signal --user --older-than --younger-than --ns --context"
_LSOF_PORTS = re.compile(r"(?i)[46]?(?:tcp|udp)?(?:@[\w.]+)?:([\d,-]+)")
_FUSER_PORT = re.compile(r"(\d{1,5})(?:/(?:tcp|udp))?")
_PORT_RANGE = re.compile(r"(\d{1,5})(?:-(\d{1,5}))?")
_ID_PRINTERS = word_set("pgrep pidof lsof fuser")  # whose output may reach `kill` through a file
_FINDERS = _ID_PRINTERS | word_set("ps ss netstat")
_KILLERS = word_set("kill pkill killall fuser kill-port fkill fkill-cli")
_PROGRAMS = _FINDERS | _KILLERS


class KillFinder:
    def __init__(self) -> None:
        self._finders: list[Run] = []  # the parts so far that print process ids

    def risks(self, run: Run) -> Iterator[Risk]:
        program = run.program.partition("@")[0]
        if program not in _PROGRAMS:
            return
        arguments = run.words[1:]
        if program in _FINDERS and len(self._finders) <= MAX_FINDERS:
            self._finders.append(run)
        if program not in _KILLERS or _sends_nothing(program, arguments) or _is_for_own_children(run):
            return
        if program == "kill":
            finders = self._feeding(run)
            selectors = [_selector(one.program, one.words[1:]) for one in finders]
            if len(self._finders) > MAX_FINDERS:
                selectors.append(None)
            targets = tuple(word for one in finders for word in one.words)
        else:
            selectors = [_selector(program, arguments)]
            targets = tuple(word for word in arguments if not _SIGNAL.fullmatch(word))
        if selectors:
            reach = Reach.UNKNOWN if UNKNOWN in "".join(targets) else Reach.MACHINE
            yield Risk(ENDS_PROCESSES, loss=Kill(tuple(selectors)), reach=reach, targets=targets)

    def _feeding(self, kill: Run) -> list[Run]:
        """The finders whose output may be what `kill` is given."""
        if UNKNOWN not in "".join(kill.words[1:]):
            return []
        is_fed_by_pipe = kill.origin.nested or kill.stdin.connected
        return [one for one in self._finders if is_fed_by_pipe or one.origin.nested or one.program in _ID_PRINTERS]


def _sends_nothing(program: str, arguments: Sequence[str]) -> bool:
    if program == "fuser" and not Options(_without_signal(arguments), "-n").has("-k --kill"):
        return True
    if program in ("kill", "killall") and arguments[:1] in (("-l",), ("-L",), ("--list",)):
        return True
    return arguments[:1] in (("-0",), ("--help",), ("--version",), ("-V",)) or arguments[:2] == ("-s", "0")


def _is_for_own_children(run: Run) -> bool:
    """As `pkill -P $$` is. The reading has 0 in place of `$$` and `$!`."""
    if run.program != "pkill" or "$" not in run.origin.text:
        return False
    return Options(run.words[1:], _PGREP_VALUED).values("-P --parent") == ["0"]


def _without_signal(arguments: Sequence[str]) -> list[str]:
    return [word for word in arguments if not _SIGNAL.fullmatch(word)]


def _selector(program: str, arguments: Sequence[str]) -> Selector | None:
    """None if it is not known. Options that only narrow the choice are passed over, so it may name too many."""
    if UNKNOWN in "".join(arguments):
        return None
    words = _without_signal(arguments)
    match program:
        case "pkill" | "pgrep":
            return _of_pgrep(Options(words, _PGREP_VALUED))
        case "killall" | "pidof":
            return _of_killall(Options(words, _KILLALL_VALUED if program == "killall" else "-o -S"))
        case "lsof":
            return _of_lsof(words)
        case "fuser":
            return _of_fuser(Options(words, "-n --namespace"))
        case "kill-port":
            options = Options(words, "--port -p --method")
            return _by_port([*options.operands, *options.values("--port -p")])
        case "fkill" | "fkill-cli":
            operands = Options(words).operands
            return _by_port([one[1:] for one in operands]) if all(one[:1] == ":" for one in operands) else None
    return None


def _of_pgrep(options: Options) -> ByName | None:
    if len(options.operands) != 1 or options.has("-v --inverse -c --count -a --list-full -l --list-name"):
        return None
    pattern = options.operands[0]
    if options.has("-x --exact"):
        pattern = f"^({pattern})$"
    return ByName(pattern, in_command_line=options.has("-f --full"), ignores_case=options.has("-i --ignore-case"))


def _of_killall(options: Options) -> ByName | None:
    names = options.operands
    if not names or options.has("-g --process-group -m -c -x") or any("/" in name for name in names):
        return None
    if not options.has("-r --regexp"):
        names = ["^" + re.sub(r"([.^$*+?()\[\]{}|\\])", r"\\\1", name) + "$" for name in names]
    return ByName("|".join(names), ignores_case=options.has("-I --ignore-case"))


def _of_lsof(words: Sequence[str]) -> ByPort | None:
    ports = []
    only_listening = False
    for option in re.split(r" (?=[-+])", " ".join(words)):
        letters, has_address, address = option.partition("i")
        if re.fullmatch(r"-[tnPwa]*s ?(?i:tcp:listen)", option):
            only_listening = True
        elif not re.fullmatch(r"-[tnPwa]*", letters):
            return None
        elif has_address:
            found = _LSOF_PORTS.fullmatch(address.strip())
            if not found:
                return None
            ports.append(found[1])
    selector = _by_port(ports)
    return selector._replace(at_either_end=not only_listening) if selector else None


def _of_fuser(options: Options) -> ByPort | None:
    names_ports = options.first_value("-n --namespace", "file") != "file"
    ports = []
    for operand in options.operands:
        found = _FUSER_PORT.fullmatch(operand)
        if not found or not (names_ports or "/" in operand):
            return None
        ports.append(found[1])
    return _by_port(ports)


def _by_port(words: Sequence[str]) -> ByPort | None:
    ranges = []
    for word in ",".join(words).split(","):
        found = _PORT_RANGE.fullmatch(word)
        if not found:
            return None
        ranges.append(range(int(found[1]), int(found[2] or found[1]) + 1))
    return ByPort(tuple(ranges))
