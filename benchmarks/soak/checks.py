"""What must hold once the faults are over. PostgreSQL does the work that grows with the items."""

import time

import psutil

from benchmarks.soak.ledger import HASH
from benchmarks.soak.site import LONG_PATIENCE, POOL_SIZE, WORKERS
from tests.ops.scraping import scrape
from tests.support.database import query
from tests.support.waiting import wait_until

# Shorter than the time between probes, whose catch-up would hide a broken wake-up.
IN_STEP_SECONDS = 20
# For an instance with no clients. A mover has three greenlets, and a worker 15 other files.
IDLE_GREENLETS = 4
IDLE_FILES = 16 * WORKERS

UNFINISHED = """
    (SELECT kind, NULL FROM pgbell.commands LIMIT 5)
    UNION ALL SELECT kind, error FROM pgbell.failed_commands
    UNION ALL SELECT kind, error FROM pgbell.jobs"""
TOTALS = f"""
    WITH hashes AS MATERIALIZED (SELECT m.stamp, {HASH} AS hash FROM pgbell.messages m)
    SELECT b.recipient, count(*), sum(h.hash)
    FROM pgbell.items i JOIN pgbell.inboxes b ON b.id = i.inbox_id
    LEFT JOIN hashes h ON h.stamp = i.message
    WHERE b.recipient NOT IN ('marker', 'stalled') GROUP BY b.id"""
WRONG_COUNTS = """
    WITH by_type AS (
        SELECT inbox_id, type, count(*) FROM pgbell.items WHERE state = 'unread' GROUP BY 1, 2
    ), listed AS (
        SELECT inbox_id, sum(count) AS unread, jsonb_object_agg(type, count) AS by_type
        FROM by_type GROUP BY 1
    )
    SELECT b.recipient, b.unread, b.unread_by_type, l.by_type
    FROM pgbell.inboxes b LEFT JOIN listed l ON l.inbox_id = b.id
    WHERE (b.unread, b.unread_by_type) <> (coalesce(l.unread, 0), coalesce(l.by_type, '{}'))
    LIMIT 5"""
AT_THE_SOURCE = "SELECT count(*) FROM pg_stat_activity WHERE application_name LIKE 'pgbell%'"
LIST = """
    SELECT i.message || '-' || b.id, m.data::json ->> 'message', i.state = 'unread', i.version
    FROM pgbell.items i JOIN pgbell.inboxes b ON b.id = i.inbox_id
    JOIN pgbell.messages m ON m.stamp = i.message
    WHERE b.tenant = '' AND b.recipient = %s AND i.state IN ('unread', 'read')"""


def _wait_for_none(find, what):
    try:
        wait_until(lambda: not find(), what, LONG_PATIENCE)
    except AssertionError:
        raise AssertionError(f"waited for {what}, but: {find()[:5]}") from None


def all_is_applied(site):
    site.wait_for_a_sql_send(site.source)
    _wait_for_none(lambda: site.database.query(UNFINISHED), "every command and job to be done")


def nothing_is_lost_or_doubled(database, ledger):
    wrong = ledger.differences(database.query(TOTALS))
    assert not wrong, f"{len(wrong)} inboxes have lost or doubled items: {wrong[:5]}"


def stored_counts_equal_their_items(database):
    wrong = database.query(WRONG_COUNTS)
    assert not wrong, f"counts differ from their items: {wrong}"


def mail_came_under_one_id(mailbox, letters):
    _wait_for_none(
        lambda: mailbox.changed_ids or letters.differences(mailbox.ledger.rows()),
        "every mail, under one id",
    )
    assert mailbox.repeats, "no mail came twice, so no id was put to the test"
    assert mailbox.repeats < letters.items, "there were as many repeats as mails"


def clients_equal_the_database(site, crowd):
    waiting = list(crowd.followers)

    def differences():
        crowd.check()
        with site.database.connect(autocommit=True) as connection:
            while waiting:
                follower = waiting[-1]
                stored = set(query(connection, LIST, [follower.recipient]))
                held = {(item_id, *item[:3]) for item_id, item in follower.items.copy().items()}
                unread = sum(row[2] for row in stored)
                if not follower.transport or (held, follower.count) != (stored, unread):
                    return [(follower.recipient, follower.count, unread, held ^ stored)]
                waiting.pop()
        return []

    started = time.monotonic()
    _wait_for_none(differences, "every client to equal the database")
    if (took := time.monotonic() - started) > IN_STEP_SECONDS:
        site.late.append(f"the clients took {took:.0f} s to equal the database")


def counts_equal_their_lists(crowd):
    for follower in crowd.followers:
        page, items = crowd.fetch_list(follower)
        unread = sum(item.unread for item in items.values())
        assert page["count"] == unread, f"{follower.recipient}: {page['count']} for {unread} unread"
        assert (follower.items, follower.version) == (items, page["version"]), follower.recipient


def no_errors_were_logged(site):
    assert not site.errors(), f"{len(site.errors())} errors were logged"


def _excess(site):
    """What is held beyond the needs of an idle site, as (what, how many, the most)."""
    pooled_ports = {site.primary.port, site.standby.port, site.proxy.port}
    held = []
    for instance in site.instances:
        files = 0
        for worker in map(psutil.Process, instance.worker_pids):
            sockets = worker.net_connections()
            ports = [
                one.raddr.port for one in sockets if one.status != psutil.CONN_LISTEN and one.raddr
            ]
            pooled = sum(port in pooled_ports for port in ports)
            kept = pooled + ports.count(site.source.cluster.port) + ports.count(site.mailbox.port)
            files += worker.num_fds() - kept
            held += [
                ("connections to PostgreSQL", pooled, POOL_SIZE + 1),
                ("sockets of clients", len(sockets) - kept - 1, 0),
            ]
        samples = scrape(instance)
        held += [
            ("files", files, IDLE_FILES),
            ("streams", samples["open_streams"], 0),
            ("greenlets", samples["greenlets"], IDLE_GREENLETS),
            ("listeners that are not live", WORKERS - samples["listeners live"], 0),
        ]
    listeners, transactions = site.database.query(
        """SELECT count(*) FILTER (WHERE application_name = 'pgbell listener'),
            count(*) FILTER (WHERE state LIKE 'idle in%') FROM pg_stat_activity"""
    )[0]
    held += [
        ("listeners", listeners, WORKERS * len(site.instances)),
        ("open transactions", transactions, 0),
        ("connections to the source", site.source.value(AT_THE_SOURCE), 2),
    ]
    return [one for one in held if one[1] > one[2]]


def resources_are_back(site):
    _wait_for_none(lambda: _excess(site), "resources to be given back")
