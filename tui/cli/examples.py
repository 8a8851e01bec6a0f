"""What `--help` ends with."""

_EXAMPLES = {
    "": ("setup", "doctor", "demo"),
    "demo": ("demo",),
    "attach": ("attach claude-2", "attach shell-1"),
    "mcp": ("mcp --workspace ~/project --max-chars 8000", "mcp --tools terminal"),
    "exec": ("exec -c 'make test'",),
    "setup": ("setup", "setup codex opencode --yes", "setup claude-code --project --dry-run"),
    "call": (
        """call execute_shell_command_code '{"command": "git status"}'""",
        """call --wait execute_shell_command_code '{"command": "make test"}'""",
        "call list_active_shells --json",
    ),
    "hook": ("install claude-code --hook   # has Claude Code run it", "hook --wait 60 < event.json"),
    "install": ("install codex", "install claude-code --hook", "install cursor --user --dry-run"),
    "uninstall": ("uninstall codex", "uninstall claude-code --hook"),
    "doctor": ("doctor", "doctor --json"),
    "completion": (
        "completion bash > ~/.local/share/bash-completion/completions/shellgate",
        "completion zsh > ~/.zfunc/_shellgate   # a folder in $fpath",
        "completion fish > ~/.config/fish/completions/shellgate.fish",
    ),
    "serve": ("serve --workspace ~/project",),
    "stop": ("stop",),
    "restart": ("restart",),
    "status": ("status --json",),
    "config": ("config", "config set command.approvalMode ask-when-irreversible"),
    "run": ("run claude", "run codex --worktree fix-login --detach -- 'Fix the login'", "run --resume claude-2"),
    "end": ("end claude-2",),
    "agents": ("agents",),
    "pause": ("pause claude-2",),
    "resume": ("resume claude-2",),
    "tell": ("tell claude-2 'Use the staging database'",),
    "rename": ("rename claude-2 docs",),
    "servers": ("servers", "servers stop 4211"),
    "turns": ("turns", "turns --agent claude-2 --json"),
    "review": ("review", "review claude-2", "review claude-2 --seen"),
    "secrets": ("secrets",),
    "pending": ("pending", "pending --json"),
    "connect": ("connect chatgpt",),
    "pair": ("pair", "pair --off"),
    "token": ("token show", "token rotate"),
    "check": ("check 'git status' 'git push --force'",),
    "approve": (
        "approve call-1f3a9c-7",
        "approve call-1f3a9c-7 --allow words --scope workspace",
        "approve call-1f3a9c-7 --allow branches",
    ),
    "reject": ("reject call-1f3a9c-7 --reason 'Use the staging target'",),
    "grants": ("grants revoke grant-52be10",),
    "steps": ("steps --failed", "steps --path .env --since 2h"),
    "show": ("show call-1f3a9c-7",),
    "undo": ("undo", "undo call-1f3a9c-7 src/app.py", "undo --since call-1f3a9c-7 --dry-run", "undo --list"),
    "logs": ("logs --level warn --since 2h", "logs -f"),
    "audit": ("audit --event approved --since 3d", "audit --call call-1f3a9c-7 --json"),
}


def examples_of(command: str) -> str | None:
    lines = [f"  shellgate {words}" for words in _EXAMPLES.get(command, ())]
    return "\n".join(["examples:", *lines]) if lines else None
