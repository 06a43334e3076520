"""The whole installation at a glance, for the console."""

from datetime import datetime, timedelta
from typing import NamedTuple

from .database import Database

# How many rows of past traffic one visit may count.
TRAFFIC_BUDGET = 500_000
TRAFFIC_SECONDS = 3


class Bar(NamedTuple):
    """A span of time. Its counts are None until a visit has had the budget for it."""

    start: datetime
    messages: int | None
    sent: int | None
    failed: int | None


class Overview(NamedTuple):
    version: str
    # The LISTEN connections of every instance and worker.
    listeners: int
    # When a worker with each channel's settings was last alive.
    senders: dict[str, str]
    # The tenant of the oldest command that waits for the writer, and the seconds since its call.
    waiting_tenant: str | None
    waiting_seconds: float | None


def traffic(
    database: Database, step: timedelta, bars: int, budget: int = TRAFFIC_BUDGET
) -> list[Bar]:
    """The last `bars` spans, oldest first. The last one is still filling."""
    rows = database.rows(
        "SELECT start, messages, sent, failed FROM pgbell._traffic(%s, %s, %s) ORDER BY start",
        # In seconds, since a day of an interval is not always 24 hours long.
        (f"{step.total_seconds()} s", bars, budget),
        timeout=TRAFFIC_SECONDS,
    )
    return [Bar(*row) for row in rows]


def fetch(database: Database) -> Overview:
    rows = database.rows(
        """SELECT split_part(current_setting('server_version'), ' ', 1),
            (SELECT count(*) FROM pg_stat_activity
             WHERE datname = current_database() AND application_name = 'pgbell listener'),
            (SELECT coalesce(json_object_agg(channel, pgbell._utc(seen_at)), '{}')
             FROM pgbell.senders),
            oldest.tenant, date_part('epoch', now() - oldest.called_at)
        FROM pgbell.state LEFT JOIN (
            SELECT tenant, called_at FROM pgbell.commands ORDER BY stamp LIMIT 1) oldest ON true"""
    )
    return Overview(*rows[0])
