"""Keeping a database that lives in memory as a file between starts.

It is read whole and replaced whole, so processes need no lock, and none sees another's half-done work.
All that it holds can be made again, so a file that is damaged or of another version counts as absent.
"""

import logging
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from zlib import crc32

from agentrun.runtime.files.atomic import replacing
from agentrun.runtime.journal.store import make_private_folder

log = logging.getLogger("agentrun")


def restore(file: Path, version: int, db: sqlite3.Connection) -> bool:
    with suppress(OSError, sqlite3.Error), closing(sqlite3.connect(":memory:")) as kept:
        content = memoryview(file.read_bytes())
        if len(content) > 4 and content[:4] == _checksum(content[4:], version):
            kept.deserialize(content[4:])
            kept.backup(db)  # A deserialised database can't grow past 1 GB.
            return True
    return False


def keep(file: Path, version: int, db: sqlite3.Connection) -> None:
    try:
        content = db.serialize()
        make_private_folder(file.parent)
        with replacing(file) as opened:
            Path(opened.name).chmod(0o600)
            opened.writelines([_checksum(content, version), content])
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        log.warning(
            "the documents' index can't be kept in %s (%s), so each start makes it again", file.parent, cause
        )


def _checksum(content: bytes | memoryview, version: int) -> bytes:
    return crc32(content, version).to_bytes(4)
