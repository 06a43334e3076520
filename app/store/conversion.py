"""Turning a whole pgbell into a source, once it is copied elsewhere. Its host goes on sending."""

import io
from typing import TYPE_CHECKING

from . import schema
from .database import Database
from .schema import SchemaError

if TYPE_CHECKING:
    from psycopg2.extensions import cursor as Cursor  # noqa: N812

# All that commands, readers and senders change.
TABLES = (
    "messages", "inboxes", "items", "profiles", "addresses", "subscriptions", "tenants",
    "schedules", "jobs", "deliveries", "bounces", "mutes", "failed_commands",
)  # fmt: skip
CHECKSUM = '(SELECT sum(hashtextextended(t::text COLLATE "C", 0)) FROM pgbell.{} t)'
# A row's text depends on these settings, which the two servers need not share.
CHECKSUMS = f"""SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = ISO;
    SET LOCAL IntervalStyle = postgres; SET LOCAL bytea_output = hex;
    SET LOCAL extra_float_digits = 1; SELECT {", ".join(map(CHECKSUM.format, TABLES))}"""
CHECKSUM_SECONDS = 24 * 3600

# What waited at the time of the copy is in both logs.
RECEIPTS = """INSERT INTO pgbell.receipts (called_at, stamp)
    SELECT called_at, stamp FROM pgbell.commands ON CONFLICT DO NOTHING"""
# A send takes these three locks in this order. With every table empty, `prepare.sql` drops them,
# and leaves the host's functions and their privileges.
SET_ASIDE = """
LOCK TABLE pgbell.data_rules, pgbell.types, pgbell.commands;
CREATE TEMP TABLE kept_commands ON COMMIT DROP AS
    SELECT stamp, xid, kind, tenant, id, body, called_at FROM pgbell.commands WHERE kind <> 'start';
CREATE TEMP TABLE kept_types ON COMMIT DROP AS
    SELECT name, fields, channels, mandatory, category FROM pgbell.types;
CREATE TEMP TABLE kept_markers ON COMMIT DROP AS TABLE pgbell.markers;
CREATE TEMP TABLE kept_stamp ON COMMIT DROP AS SELECT nextval('pgbell.stamps') AS stamp;
DO $$ BEGIN
    EXECUTE (
        SELECT 'TRUNCATE ' || string_agg(c.oid::regclass::text, ', ') FROM pg_class c
        WHERE c.relnamespace = 'pgbell'::regnamespace AND c.relkind = 'r');
END $$
"""
PUT_BACK = """
INSERT INTO pgbell.commands (stamp, xid, kind, tenant, id, body, called_at)
    SELECT stamp, coalesce(xid, '0'), kind, tenant, id, body, called_at FROM pg_temp.kept_commands;
INSERT INTO pgbell.markers TABLE pg_temp.kept_markers;
SELECT setval('pgbell.stamps', stamp + nextval('pgbell.stamps')) FROM pg_temp.kept_stamp
"""


def set_log_aside(cursor: "Cursor", copy: Database) -> None:
    """Empty the schema, if `copy` has all that it holds besides the log."""
    if schema.installed(cursor, schema.whole()) != schema.whole().build:
        raise SchemaError(
            "It holds a whole pgbell of another release. Upgrade that first, and then copy it"
        )
    copy.rows(RECEIPTS, timeout=CHECKSUM_SECONDS)
    # No host's call waits for this lock, and nothing more is applied here.
    cursor.execute("LOCK TABLE pgbell.writer_lock IN EXCLUSIVE MODE")
    cursor.execute(CHECKSUMS)
    [here] = cursor.fetchall()
    if any(here):
        [there] = copy.rows(CHECKSUMS, timeout=CHECKSUM_SECONDS)
        if differing := [name for name, a, b in zip(TABLES, here, there, strict=True) if a != b]:
            raise SchemaError(
                f"Nothing was converted: its {', '.join(differing)} differ from those in "
                "DATABASE_URL. Stop every pgbell server on both, and copy the schema again"
            )
    cursor.execute(schema.IMPATIENT)
    cursor.execute(SET_ASIDE)


def put_log_back(cursor: "Cursor") -> None:
    cursor.execute(PUT_BACK)
    # A host's call may have an older snapshot, to which only frozen rows of a new table show.
    rules = io.BytesIO()
    cursor.copy_expert("COPY pg_temp.kept_types TO STDOUT", rules)
    rules.seek(0)
    cursor.copy_expert("COPY pgbell.types FROM STDIN (FREEZE)", rules)
