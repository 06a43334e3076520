"""What the database says of its own state."""

from ..channels import CHANNELS
from .database import Database

CHANNEL = "pgbell"
# A healthy queue is all but empty, and a full one fails every commit that notifies.
QUEUE_ALARM = 0.01
# From here on, streams are polled. `pgbell._announce` stops at twice this.
QUEUE_POLLED = 0.25


def ping(database: Database) -> None:
    database.rows("SELECT FROM pgbell.state", timeout=2)


def announce(database: Database, word: str) -> bool:
    """Send a word to every listener, unless the NOTIFY queue is too full, and say which."""
    return bool(database.call("_announce", word))


def start_new_history(database: Database) -> None:
    database.rows("UPDATE pgbell.state SET epoch = gen_random_uuid()")
    announce(database, "all")


def notify_queue_usage(database: Database) -> float:
    usage: float = database.rows("SELECT pg_notification_queue_usage()")[0][0]
    return usage


def backlog(database: Database) -> dict[str, float]:
    """The share of the NOTIFY queue in use, and how much work waits for the background."""
    row = database.rows(
        """SELECT pg_notification_queue_usage(),
            (SELECT count(*) FROM pgbell.commands),
            (SELECT count(*) FROM pgbell.jobs WHERE error IS NULL),
            (SELECT count(*) FROM pgbell._set_aside())"""
    )[0]
    return dict(zip(("notify_queue", "commands", "jobs", "set_aside"), row, strict=True))


def outbox_backlog(database: Database) -> list[tuple[str, int, int, float]]:
    """For each channel: deliveries queued, those that are due, and the oldest one's wait."""
    return database.rows(
        """SELECT c.channel, q.* FROM unnest(%s) c (channel), LATERAL (
            SELECT count(*), count(*) FILTER (WHERE due_at <= now()),
                greatest(date_part('epoch', now() - min(due_at)), 0)
            FROM pgbell.deliveries d WHERE d.channel = c.channel AND d.state = 'queued'
              AND d.message IS NOT NULL) q""",
        [list(CHANNELS)],
    )
