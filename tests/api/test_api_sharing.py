"""Which requests share a commit."""

import json
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection

import pytest

from app.dev.ports import LOOPBACK
from tests.support.clients import answer
from tests.support.database import query
from tests.support.waiting import PATIENCE, wait_until

LARGE = 32 * 1024
# Holds up the send with the key `gate`.
GATE = """
CREATE TABLE public.shut AS SELECT;
CREATE FUNCTION public.gate() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WHILE EXISTS (SELECT FROM public.shut) LOOP PERFORM pg_sleep(0.01); END LOOP;
    RETURN NEW;
END $$;
CREATE TRIGGER gate BEFORE INSERT ON pgbell.messages FOR EACH ROW WHEN (NEW.key = 'gate')
    EXECUTE FUNCTION public.gate()
"""
SLEEPING = """SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND wait_event = 'PgSleep'"""
QUEUED = """SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND wait_event = 'relation' AND query ~ '_submit'"""


def begin_post(stack, server, path, body, headers):
    connection = stack.enter_context(closing(HTTPConnection(LOOPBACK, server.port, PATIENCE)))
    connection.request("POST", path, body, headers)
    # The one worker takes requests in turn, so by this answer it has read that one.
    answer(server.anonymous.get("/readyz"))
    return connection


@contextmanager
def sends_behind_a_slow_one(server, size):
    """Gives a function that starts a send, and one that lets the slow send finish."""
    server.database.query(GATE)
    with ExitStack() as stack:

        def start(to, **more):
            body = json.dumps({"type": "WELCOME", "to": to, **more}, separators=(",", ":"))
            return begin_post(stack, server, "/api/messages", body.ljust(size), server.host.headers)

        start([], key="gate")
        wait_until(lambda: server.database.value(SLEEPING))
        yield start, lambda: server.database.query("DELETE FROM public.shut")


def status(connection):
    with connection.getresponse() as response:
        return response.status


def commits(database, table):
    return database.value(f"SELECT count(DISTINCT xmin::text) FROM pgbell.{table}")


@pytest.mark.parametrize("size", [0, LARGE])
def test_sends_that_come_together_share_a_commit(start_server, database, size):
    with sends_behind_a_slow_one(start_server(), size) as (start, release):
        waiting = [start([name]) for name in ("ana", "bo", "cy")]
        refused = start(["di"], key="k" * 3000)
        release()
        assert [status(one) for one in [*waiting, refused]] == [201, 201, 201, 422]
    assert commits(database, "inboxes") == 1


def test_every_send_of_a_group_too_large_for_one_commit_is_readable(start_server, database):
    with sends_behind_a_slow_one(start_server(), 0) as (start, release):
        waiting = [start(list(range(first, first + 3000))) for first in (1000, 4000, 7000)]
        release()
        assert [status(one) for one in waiting] == [201] * 3
        assert database.value("SELECT count(*) FROM pgbell.items") == 9000


def test_readers_changes_that_come_together_share_a_commit(start_server, database):
    server = start_server()
    readers = [server.reader() for _ in range(12)]
    server.host.send([reader.recipient for reader in readers])
    paths = [f"{reader.items()[0]['id']}/read" for reader in readers[:10]] + ["read-all", "seen"]
    with ExitStack() as stack, database.connect() as writer:
        query(writer, "LOCK TABLE pgbell.writer_lock IN EXCLUSIVE MODE")
        waiting = [
            begin_post(stack, server, f"/api/notifications/{path}", "{}", reader.headers)
            for reader, path in zip(readers, paths, strict=True)
        ]
        # They hold one connection between them, so the others have the rest.
        assert readers[0].count() == 1
        writer.rollback()
        assert [status(one) for one in waiting] == [200] * 12
    assert [reader.count() for reader in readers] == [0] * 11 + [1]
    # The first went alone.
    assert commits(database, "inboxes") == 2


def test_large_batches_that_wait_for_the_writer_leave_readers_their_connections(
    start_server, database
):
    server = start_server()
    reader = server.reader()
    batch = json.dumps({"messages": [{"type": "WELCOME", "to": [reader.recipient]}] * 500})
    with ExitStack() as stack, database.connect() as writer:
        query(writer, "LOCK TABLE pgbell.writer_lock IN EXCLUSIVE MODE")
        waiting = [
            begin_post(stack, server, "/api/messages/batch", batch, server.host.headers)
            for _ in range(12)
        ]
        wait_until(lambda: database.value(QUEUED) >= 2)
        assert reader.count() == 0
        assert database.value(QUEUED) == 2
        writer.rollback()
        assert [status(one) for one in waiting] == [201] * 12
    assert reader.count() == 6000
