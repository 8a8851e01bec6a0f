"""Where secrets are kept. The policy, masking and the sandbox all go by this.

A *secret file* is there for its secrets, and printing it gets a card. Other files, such as a client's settings, may
hold a secret among much else: they are read freely, and masking hides the values. Standard library only.
"""

import os
import re
import stat

from . import adapters

MAX_KEY_FILE_BYTES = 8 << 10  # of a service account's JSON
MAX_LOOKED_AT_BYTES = 64 << 10

# In the home folder. Each folder is secret as a whole, and has the files in it that hold values.
SECRET_FOLDERS = {
    ".ssh": ("id_rsa", "id_ecdsa", "id_ed25519"),
    ".aws": ("credentials", "config"),
    ".azure": ("msal_token_cache.json", "service_principal_entries.json"),
    ".kube": ("config",),
    ".config/gcloud": ("application_default_credentials.json",),
    ".config/gh": ("hosts.yml",),
    ".config/op": (),
    ".gnupg": (),
    ".password-store": (),
    ".secrets": (),
    ".local/share/keyrings": (),
    "Library/Keychains": (),
}
_SECRET_FILES = (
    ".netrc",
    ".pgpass",
    ".pypirc",
    ".git-credentials",
    ".vault-token",
    ".my.cnf",
    ".boto",
    ".s3cfg",
    ".databrickscfg",
    ".fly/config.yml",
    ".config/containers/auth.json",
    ".config/doctl/config.yaml",
    ".config/glab-cli/config.yml",
    ".config/hcloud/cli.toml",
    ".config/pypoetry/auth.toml",
    ".config/rclone/rclone.conf",
    ".docker/config.json",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".cache/huggingface/token",
    ".terraform.d/credentials.tfrc.json",
    *adapters.KEY_FILES,
)
SECRET_ONLY_AT_HOME = (".npmrc",)  # a project's own mostly has settings
SECRETS_AT_HOME = (*SECRET_FOLDERS, *_SECRET_FILES, *SECRET_ONLY_AT_HOME, ".env")
GIT_SETTINGS = (".gitconfig", ".config/git/config")
VALUES_AT_HOME = (
    *(f"{folder}/{name}" for folder, names in SECRET_FOLDERS.items() for name in names),
    *_SECRET_FILES,
    *SECRET_ONLY_AT_HOME,
    ".env",
    ".secrets",
    *GIT_SETTINGS,
    *adapters.SECRET_SETTINGS,
)


def _any_of(names: tuple[str, ...]) -> str:
    return "|".join(map(re.escape, names))


def _path_ending(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"/(?:{pattern})\Z", re.VERBOSE | re.IGNORECASE | re.DOTALL)


_ENV_NAMES = r"\.env([.-][^/]*)? | [^/]+\.env | \.dev\.vars"
_ENV_FILE = _path_ending(rf"{_ENV_NAMES} | \.envrc | \.secrets")
_SECRET = _path_ending(
    rf"""{_ENV_NAMES}
      | id_(rsa|dsa|ecdsa|ed25519)[^/.]* | [^/]*\.(pem|key|p12|pfx|jks|keystore|kdbx)
      | credentials\.(json|toml)
      | \.?secrets(\.(?!example|sample|template|dist|schema|enc|sops)[\w-]+)?\.(json|ya?ml|toml)
      | ({_any_of(tuple(SECRET_FOLDERS))})(/.*)? | {_any_of(_SECRET_FILES)}
      | etc/(g?shadow-?|sudoers|ssh/ssh_host_[^/]*_key|kubernetes/[^/]*\.conf) | proc/.+/environ"""
)
_NOT_SECRET = re.compile(
    r"(\.(example|sample|template|dist|defaults|pub)|/\.env[.-](example|sample|template)[^/]*"
    r"|[/.-](example|sample|template)\.env|/known_hosts|(cert|chain|ca)\.pem)\Z"
)
_SECRET_BY_CONTENT = _path_ending(r"[^/]*\.tfvars(\.json)? | \.npmrc | \.envrc")
_CLIENT_SETTINGS = _path_ending(_any_of(adapters.SECRET_SETTINGS))
_GIT_SETTINGS = _path_ending(rf"\.git/(.+/)?config(\.worktree)? | {_any_of(GIT_SETTINGS)}")
_SECRET_SETTING = re.compile(
    rb"""(?i)(?:token|secret|passw(?:or)?d|_auth|(?:api|access|secret|private)_?key)"""
    rb"""["]?[ \t]*[=:][ \t]*["']?[^\s"'$]{8}"""
    rb"|://[^\s/:@]{0,100}:[^\s/@$]{8,200}@|PRIVATE KEY-----"
)
_SERVICE_ACCOUNT = re.compile(rb'"private_key"\s*:\s*"-----BEGIN')


def is_secret(path: str) -> bool:
    """Whether this absolute path is a secret file, or lies in a secret folder."""
    if _has_secret_name(path):
        return not (path.endswith(".env") and os.path.isdir(path))  # a virtual environment
    if _SECRET_BY_CONTENT.search(path):
        return bool(_SECRET_SETTING.search(_start_of(path)))
    return is_service_account(path)


def may_hold_secrets(path: str) -> bool:
    return is_named_for_secrets(path) or is_service_account(path)


def is_named_for_secrets(path: str) -> bool:
    """As `may_hold_secrets`, by the name alone."""
    if _has_secret_name(path) or _SECRET_BY_CONTENT.search(path):
        return True
    return is_client_settings(path) or is_git_settings(path)


def is_env_file(path: str) -> bool:
    return bool(_ENV_FILE.search(path))


def is_client_settings(path: str) -> bool:
    return bool(_CLIENT_SETTINGS.search(path))


def is_git_settings(path: str) -> bool:
    return bool(_GIT_SETTINGS.search(path))


def is_service_account(path: str) -> bool:
    """Such a file goes by any name."""
    return path.endswith(".json") and holds_service_account(_start_of(path, MAX_KEY_FILE_BYTES))


def holds_service_account(content: bytes) -> bool:
    return bool(_SERVICE_ACCOUNT.search(content, 0, MAX_KEY_FILE_BYTES))


def _has_secret_name(path: str) -> bool:
    return bool(_SECRET.search(path.rstrip("*"))) and not _NOT_SECRET.search(path)


def _start_of(path: str, size: int = MAX_LOOKED_AT_BYTES) -> bytes:
    """Nothing unless it is an ordinary file."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return b""
        with open(path, "rb", buffering=0) as file:
            return file.read(size)
    except (OSError, ValueError):
        return b""
