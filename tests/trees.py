"""A folder's whole content, to compare."""

import hashlib
import os
import stat


def tree_of(folder):
    def state(path):
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode):
            return mode, os.readlink(path)
        return mode, stat.S_ISREG(mode) and hashlib.sha256(path.read_bytes()).hexdigest()[:12]

    return {str(path.relative_to(folder)): state(path) for path in folder.rglob("*")}
