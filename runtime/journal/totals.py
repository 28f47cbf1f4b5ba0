"""Running totals that show whether a query found every row that was written.

A row's checksum can't reveal that the row is gone, or that a damaged index skips it. So triggers add each
event, and each record of authority, to a total in another table, and readers compare their rows with that.
"""

import sqlite3
from typing import Final

_TERM: Final = "{0}.checksum + {0}.sequence + {0}.part"
"""What one event adds. A checksum doesn't cover the event's place, so that counts too."""

TOTALS: Final = f"""
CREATE TABLE IF NOT EXISTS event_totals (
    run INTEGER, part INTEGER, total INTEGER NOT NULL, PRIMARY KEY (run, part)
) WITHOUT ROWID;
CREATE TRIGGER IF NOT EXISTS event_added AFTER INSERT ON events BEGIN
    INSERT INTO event_totals VALUES (new.run, new.part, {_TERM.format("new")})
    ON CONFLICT (run, part) DO UPDATE SET total = total + excluded.total; END;
INSERT OR IGNORE INTO event_totals
    SELECT run, part, sum({_TERM.format("events")}) FROM events NOT INDEXED GROUP BY run, part;
CREATE TABLE IF NOT EXISTS authority_totals (
    space TEXT, subject TEXT, version TEXT, total INTEGER NOT NULL, PRIMARY KEY (space, subject, version)
) WITHOUT ROWID;
CREATE TRIGGER IF NOT EXISTS authority_added AFTER INSERT ON memories WHEN new.subject IS NOT NULL BEGIN
    INSERT INTO authority_totals VALUES (new.space, new.subject, new.version, new.checksum)
    ON CONFLICT (space, subject, version) DO UPDATE SET total = total + excluded.total; END;
INSERT OR IGNORE INTO authority_totals
    SELECT space, subject, version, sum(checksum) FROM memories NOT INDEXED
    WHERE subject IS NOT NULL GROUP BY space, subject, version
"""
"""Makes the tables and their triggers, and counts the rows that are there already."""


def has_all_events(db: sqlite3.Connection, condition: str) -> bool:
    """Whether the events that a condition on `run` and `part` finds are those that were written."""
    found = f"SELECT sum({_TERM.format('events')}) FROM events WHERE {condition}"
    written = f"SELECT sum(total) FROM event_totals WHERE {condition}"
    return bool(db.execute(f"SELECT ({found}) IS ({written})").fetchone()[0])


def has_all_authority(db: sqlite3.Connection, space: str, subject: str, version: str) -> bool:
    condition = "space = ?1 AND subject = ?2 AND version = ?3"
    found = f"SELECT sum(checksum) FROM memories INDEXED BY memories_by_subject WHERE {condition}"
    written = f"SELECT total FROM authority_totals WHERE {condition}"
    return bool(db.execute(f"SELECT ({found}) IS ({written})", (space, subject, version)).fetchone()[0])


def count_edit(db: sqlite3.Connection, run: int, part: int, change: int) -> None:
    """Allow for a deliberate change in an event's checksum."""
    db.execute("UPDATE event_totals SET total = total + ? WHERE run = ? AND part = ?", (change, run, part))


def uncount_record(db: sqlite3.Connection, space: str, id: str) -> None:
    """Allow for a memory record that is about to be deleted."""
    query = "SELECT checksum, space, subject, version FROM memories WHERE space = ? AND id = ?"
    condition = "space = ?2 AND subject = ?3 AND version = ?4"
    for row in db.execute(query, (space, id)).fetchall():
        db.execute(f"DELETE FROM authority_totals WHERE total = ?1 AND {condition}", row)
        db.execute(f"UPDATE authority_totals SET total = total - ?1 WHERE {condition}", row)
