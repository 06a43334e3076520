"""The databases in PGBELL_SOURCE_URLS, and moving their commands into pgbell's log."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from ..config import Settings, SettingsError
from .connections import Connector
from .database import Database

# One command can be megabytes, and the link may be slow.
BATCH_SECONDS = 10
# A mover reports every second.
SILENT_SECONDS = 10


class Source(NamedTuple):
    # As `role@host:port/database`. It holds no password.
    name: str
    connector: Connector
    settings: Settings

    def open(self) -> Database:
        return Database.open(self.settings)


class Batch(NamedTuple):
    number: int
    # A JSON list. None stands for batches that the source has deleted.
    commands: str | None
    more: bool


class Backlog(NamedTuple):
    waiting: int
    waited_seconds: float
    catalogue_id: str | None


class Status(NamedTuple):
    """What a source's mover last reported."""

    name: str
    # These three are None until the source has answered once.
    waiting: int | None
    waited_seconds: float | None
    heard_at: datetime | None
    problem: str | None


def configured(settings: Settings) -> list[Source]:
    """The sources. This connects to none of them."""
    found: dict[str, Source] = {}
    for nth, url in enumerate(settings.source_urls, 1):
        setting = f"URL {nth} of PGBELL_SOURCE_URLS"
        if not url.startswith(("postgresql://", "postgres://")) or url.count("://") > 1:
            raise SettingsError(
                f"{setting} is malformed; give each as postgresql://user:password@host/name, and "
                "separate them by spaces"
            )
        connector = Connector(url, "pgbell mover", setting)
        name = connector.name
        if "@" in connector.database_name:
            raise SettingsError(f"{setting} has an @ after its host; in a password, write / as %2F")
        if name in found:
            raise SettingsError(f"PGBELL_SOURCE_URLS lists {name} twice")
        if name == Connector(settings.database_url).name:
            raise SettingsError(own_database(name))
        found[name] = Source(name, connector, replace(settings, database_url=url, pool_size=1))
    return list(found.values())


def own_database(name: str) -> str:
    return (
        f"{name} is pgbell's own database, whose calls need no moving; take it out of "
        "PGBELL_SOURCE_URLS"
    )


def next_batch(source: Database, after: int) -> Batch | None:
    rows = source.rows("SELECT * FROM pgbell._next_batch(%s)", [after], timeout=BATCH_SECONDS)
    return Batch(*rows[0]) if rows else None


def take(database: Database, name: str, after: int, batch: Batch) -> int:
    """Put a batch in the log, unless `after` is out of date. Returns the last one taken."""
    arguments = (name, after, batch.number, batch.commands)
    return int(database.call("_take_batch", *arguments, timeout=BATCH_SECONDS))


def backlog(source: Database, database: Database, name: str) -> Backlog:
    """What pgbell has yet to take. After its restore, that includes what must come again."""
    [(after,)] = database.rows(
        "SELECT coalesce(max(position), 0) FROM pgbell.sources WHERE name = %s", [name]
    )
    return Backlog(*source.table("_source_status", after)[0])


def live_rules(database: Database) -> tuple[str | None, str]:
    """The id of pgbell's catalogue and its rules, as `_copy_types` takes them."""
    [(catalogue_id, rules)] = database.rows(
        "SELECT catalogue_id, (SELECT json_agg(t)::text FROM pgbell.types t) FROM pgbell.state"
    )
    return catalogue_id, rules


def lease(database: Database, name: str, worker: str, seconds: float) -> bool:
    return bool(database.call("_lease_source", name, worker, timedelta(seconds=seconds)))


def report(database: Database, name: str, found: Backlog) -> tuple[int, str | None]:
    """Record a source's backlog. Returns the last batch taken, and the live catalogue's id."""
    [(position, catalogue_id)] = database.rows(
        """INSERT INTO pgbell.sources (name, waiting, waited_seconds, heard_at)
        VALUES (%s, %s, %s, now()) ON CONFLICT (name) DO UPDATE SET waiting = excluded.waiting,
            waited_seconds = excluded.waited_seconds, heard_at = now()
        RETURNING position, (SELECT catalogue_id FROM pgbell.state)""",
        [name, found.waiting, found.waited_seconds],
    )
    return position, catalogue_id


def report_error(database: Database, name: str, error: str | None) -> None:
    database.rows("UPDATE pgbell.sources SET error = %s WHERE name = %s", [error, name])


def statuses(database: Database, settings: Settings) -> list[Status]:
    """Each source's state, from pgbell's own database, so that a silent one holds nothing up."""
    if not settings.source_urls:
        return []
    rows = database.rows(
        """SELECT name, waiting, waited_seconds, heard_at, CASE
                WHEN leased_until > now() IS NOT TRUE THEN 'no worker is moving its commands'
                WHEN error IS NOT NULL THEN error
                WHEN heard_at > now() - %s IS NOT TRUE THEN 'it does not answer' END
        FROM unnest(%s) listed (name) LEFT JOIN pgbell.sources USING (name) ORDER BY name""",
        [timedelta(seconds=SILENT_SECONDS), [source.name for source in configured(settings)]],
    )
    return [Status(*row) for row in rows]
