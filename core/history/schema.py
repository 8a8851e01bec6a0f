"""The store's tables. A new store is made as version 1 and then migrated, so old and new ones are the same.

Most columns have no type. SQLite uses their indexes against a step's `number` only if that is written `+number`.
"""

import sqlite3

VERSION = 2

_SETTINGS = f"""
PRAGMA locking_mode = EXCLUSIVE; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 128; PRAGMA journal_size_limit = {1 << 19};
PRAGMA temp_store = MEMORY;
CREATE TEMP TABLE reserved (digest BLOB PRIMARY KEY, until) WITHOUT ROWID;
"""
_TO_VERSION_1 = """
CREATE TABLE contents (digest BLOB UNIQUE, is_packed, data);
CREATE TABLE tree (folder, name, mode, digest, inode, stamp, PRIMARY KEY (folder, name)) WITHOUT ROWID;
CREATE INDEX inodes ON tree (inode);
CREATE TABLE steps (number INTEGER PRIMARY KEY, call_id UNIQUE, started_at, facts, output);
CREATE TABLE changes (
    id INTEGER PRIMARY KEY, step, path, old_mode, old_digest, new_mode, new_digest, owners, undone_by);
CREATE INDEX changes_of_steps ON changes (step, path);
"""
_TO_VERSION_2 = """
ALTER TABLE changes ADD COLUMN old_inode DEFAULT 0;
ALTER TABLE changes ADD COLUMN new_inode DEFAULT 0;
ALTER TABLE changes ADD COLUMN is_born DEFAULT 0;
CREATE TABLE large_contents (digest BLOB PRIMARY KEY, size, base, is_data) WITHOUT ROWID;
INSERT INTO large_contents SELECT digest, length(data), NULL, 1 FROM contents WHERE NOT is_packed;
CREATE TABLE big_files (digest BLOB PRIMARY KEY, size, linked_mtime) WITHOUT ROWID;
CREATE TABLE restored (digest BLOB PRIMARY KEY, original) WITHOUT ROWID;
CREATE TABLE secured (step, path, mode, digest, inode, is_followed, PRIMARY KEY (step, path)) WITHOUT ROWID;
CREATE TABLE departed (inode UNIQUE, digest);
CREATE TABLE git_changes (step INTEGER PRIMARY KEY, change, undone_by);
CREATE TRIGGER git_changes_go_with_steps AFTER DELETE ON steps BEGIN
    DELETE FROM git_changes WHERE step = old.number; END;
CREATE TABLE turns (
    number INTEGER PRIMARY KEY, turn_id UNIQUE, agent, started_at, ended_at, ending, has_lost_steps DEFAULT 0,
    prompt, reply);
CREATE INDEX turns_of_agents ON turns (agent);
CREATE INDEX steps_of_turns ON steps (json_extract(facts, '$.turn_id'));
"""
_MIGRATIONS = (_TO_VERSION_1, _TO_VERSION_2)


def prepare(db: sqlite3.Connection) -> None:
    """Each migration is whole or nothing."""
    version = db.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise sqlite3.OperationalError(f"it has version {version}, from a newer shellgate")
    db.executescript(_SETTINGS)
    for number in range(version, VERSION):
        db.executescript(f"BEGIN; {_MIGRATIONS[number]} PRAGMA user_version = {number + 1}; COMMIT;")
