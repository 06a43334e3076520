"""Installing the pgbell schema: Alembic's revisions, then the current text of every function."""

import hashlib
import io
import json
import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import psycopg2
from psycopg2 import errors

from .. import channels
from ..errors import ShowableError, UnavailableError
from ..version import VERSION
from .connections import Connector

if TYPE_CHECKING:
    from alembic.config import Config
    from psycopg2.extensions import cursor as Cursor  # noqa: N812
    from sqlalchemy import Connection

log = logging.getLogger(__name__)

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel has the migrations inside the package, and a checkout beside it.
MIGRATIONS = next(
    folder / "migrations"
    for folder in (_PACKAGE, _PACKAGE.parent)
    if (folder / "migrations").is_dir()
)
SQL = _PACKAGE / "sql"
PREPARE = SQL / "prepare.sql"
WIRING = SQL / "wiring.sql"
SOURCE_SQL = SQL / "source"
RELEASE = [int(number) for number in VERSION.split(".")]
NEWER = "The pgbell schema is newer than this release; upgrade it"
SOURCE = (
    "This database is a source; set DATABASE_URL to pgbell's own, and list this one in "
    "PGBELL_SOURCE_URLS"
)
PATIENCE_SECONDS = 120
IMPATIENT = "SET LOCAL lock_timeout = '100ms'"
# "pgbell" in ASCII: the advisory lock that makes two migrations take turns.
LOCK = 0x706762656C6C
REFUSE_INSTALLED = """DO $$ BEGIN
    IF to_regclass('pgbell.state') IS NOT NULL THEN
        RAISE 'pgbell is already in this database; `pgbell migrate` brings it up to date';
    END IF;
END $$;"""
# One statement is atomic with no BEGIN and COMMIT, so it also runs inside a host's own migration.
ONE_STATEMENT = """DO $pgbell{tag}$
DECLARE
    checking text := current_setting('check_function_bodies');
BEGIN
EXECUTE $script{tag}$
{script}
$script{tag}$;
PERFORM set_config('check_function_bodies', checking, true);
END
$pgbell{tag}$;"""


class SchemaError(ShowableError):
    """The database cannot be used or migrated as it is. The message is one line."""


class Outcome(StrEnum):
    MIGRATED = "Migrated the schema."
    REPAIRED = "Repaired the schema's privileges."
    CONVERTED = "Deleted its inboxes, and kept its log."
    UNCHANGED = "The schema is up to date."


class Contents(NamedTuple):
    """What is installed in one kind of database: pgbell's own, or a source."""

    revisions: Path
    functions: str

    @property
    def build(self) -> str:
        """A checksum of it all."""
        texts = [*map(text, sorted(self.revisions.glob("*.py"))), self.functions, text(WIRING)]
        return hashlib.sha256("".join(texts).encode()).hexdigest()


def text(path: Path) -> str:
    return path.read_text("utf-8").replace("{{ registry }}", json.dumps(channels.rules()))


def whole() -> Contents:
    files = set(SQL.rglob("*.sql")) - {PREPARE, WIRING, *SOURCE_SQL.iterdir()}
    return Contents(MIGRATIONS / "versions", "\n".join(map(text, sorted(files))))


def build() -> str:
    return whole().build


def _functions_sql(contents: Contents) -> str:
    return "\n".join(
        [
            # The files are in no order, and a function may call one that comes later.
            "SET LOCAL check_function_bodies = off;",
            contents.functions,
            # Before the wiring compiles the types' rules, since loading types locks this row too.
            f"UPDATE pgbell.state SET build = '{contents.build}', release = ARRAY{RELEASE};",  # noqa: S608
            text(WIRING),
        ]
    )


def _alembic(contents: Contents, output: io.StringIO | None = None) -> "Config":
    from alembic.config import Config

    config = Config(output_buffer=output)
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    config.set_main_option("path_separator", "newline")
    config.set_main_option("version_locations", str(contents.revisions).replace("%", "%%"))
    return config


def as_sql(catalogue_sql: str) -> str:
    """A statement that builds what `migrate` would, in a database that has no pgbell yet."""
    from alembic import command

    tables, contents = io.StringIO(), whole()
    command.upgrade(_alembic(contents, tables), "head", sql=True)
    parts = [text(PREPARE), REFUSE_INSTALLED, tables.getvalue(), _functions_sql(contents)]
    script = "\n".join([*parts, catalogue_sql])
    # No text can hold its own hash, so a catalogue cannot close the quotes.
    return ONE_STATEMENT.format(script=script, tag=hashlib.sha256(script.encode()).hexdigest()[:16])


def kind(cursor: "Cursor") -> Literal["whole", "source"] | None:
    """What the database holds. Tables with no rows, from a dump of the structure, are nothing."""
    cursor.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'pgbell'")
    tables = {name for (name,) in cursor.fetchall()}
    if "state" not in tables:
        return None
    cursor.execute("SELECT FROM pgbell.state")
    if not cursor.rowcount:
        return None
    return "whole" if "inboxes" in tables else "source"


def installed(cursor: "Cursor", contents: Contents) -> str | None:
    """The schema's build. Raises if a later release made it, whose functions must not be undone."""
    if not kind(cursor):
        return None
    cursor.execute("SELECT build, release FROM pgbell.state")
    [(found, release)] = cursor.fetchall()
    if release > RELEASE and found != contents.build:
        raise SchemaError(NEWER)
    return str(found)


@contextmanager
def reading() -> Iterator[None]:
    try:
        yield
    except errors.InsufficientPrivilege:
        raise SchemaError(
            "This role cannot read the pgbell schema; connect as the role that migrated it"
        ) from None
    except psycopg2.OperationalError as error:
        raise UnavailableError(str(error)) from None


def outdated(found: str | None) -> SchemaError:
    state = "is not the one that this release needs" if found else "is missing"
    return SchemaError(f"The pgbell schema {state}; run `pgbell migrate`")


def _refuse_source(cursor: "Cursor") -> None:
    if kind(cursor) == "source":
        raise SchemaError(SOURCE)


def check(connector: Connector) -> None:
    """Raise unless the database has this release's schema, and a catalogue."""
    contents = whole()
    with closing(connector()) as connection, connection.cursor() as cursor, reading():
        _refuse_source(cursor)
        if (found := installed(cursor, contents)) == contents.build:
            cursor.execute("SELECT FROM pgbell.state WHERE catalogue IS NOT NULL")
            if cursor.rowcount:
                return
    raise outdated(found)


def migrate(connector: Connector) -> Outcome:
    """Bring the schema and its privileges up to date, in one transaction."""

    def once() -> Outcome:
        with migrating(connector) as (connection, cursor):
            _refuse_source(cursor)
            return install(connection, cursor, whole())

    return patiently(once)


def patiently(once: Callable[[], Outcome]) -> Outcome:
    """Waiting for a lock would hold up every `notify`, so a migration gives up and retries."""
    from alembic.util import CommandError
    from sqlalchemy.exc import DBAPIError

    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return once()
        except CommandError:
            raise SchemaError(NEWER) from None
        except (DBAPIError, psycopg2.Error) as wrapped:
            error = getattr(wrapped, "orig", wrapped)
            if not isinstance(error, errors.LockNotAvailable) or time.monotonic() > deadline:
                raise SchemaError(f"Cannot migrate: {str(error).splitlines()[0]}") from None
            log.warning("An open transaction is using the pgbell schema; trying again")
            time.sleep(1)


@contextmanager
def migrating(connector: Callable[[], object]) -> Iterator[tuple["Connection", "Cursor"]]:
    """A transaction beside which no other migration runs."""
    from sqlalchemy import NullPool, create_engine

    engine = create_engine(
        "postgresql+psycopg2://",
        creator=connector,
        poolclass=NullPool,
        isolation_level="READ COMMITTED",
    )
    with engine.begin() as connection:
        cursor: Cursor = connection.connection.cursor()  # type: ignore[assignment]
        if cursor.connection.server_version < 140000:
            raise SchemaError("pgbell needs PostgreSQL 14 or later")
        if cursor.connection.get_parameter_status("server_encoding") != "UTF8":
            raise SchemaError("pgbell needs a database whose encoding is UTF8")
        cursor.execute("SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0")
        cursor.execute("SELECT pg_advisory_xact_lock(%s)", [LOCK])
        yield connection, cursor


def install(connection: "Connection", cursor: "Cursor", contents: Contents) -> Outcome:
    from alembic import command

    if installed(cursor, contents) == contents.build:
        cursor.execute("SELECT pgbell._repair_privileges()")
        [(repaired,)] = cursor.fetchall()
        return Outcome.REPAIRED if repaired else Outcome.UNCHANGED
    cursor.execute(IMPATIENT)
    cursor.execute(text(PREPARE))
    config = _alembic(contents)
    config.attributes["connection"] = connection
    command.upgrade(config, "head")
    cursor.execute(_functions_sql(contents))
    cursor.execute(
        "SELECT oid::regprocedure::text FROM pg_proc"
        " WHERE pronamespace = 'pgbell'::regnamespace AND proname <> ALL (%s)",
        [
            re.findall(
                r"^CREATE OR REPLACE FUNCTION pgbell\.(\w+)", contents.functions, re.MULTILINE
            )
        ],
    )
    for (retired,) in cursor.fetchall():
        cursor.execute(f"DROP FUNCTION {retired}")
    return Outcome.MIGRATED
