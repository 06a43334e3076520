"""A host sends a NOTIFY only to a sleeping writer, and only where that cannot fail its commit."""

from contextlib import contextmanager, suppress

import pytest
from psycopg2.errors import ProgramLimitExceeded

from tests.support.database import Databases, notify, query, throwaway_cluster
from tests.support.server import Server
from tests.support.smtp import SmtpSink
from tests.support.waiting import wait_until

ASLEEP = """SELECT count(*) FROM pg_locks l JOIN pg_database d ON d.oid = l.database
    WHERE locktype = 'advisory' AND objid = 1 AND mode = 'ExclusiveLock' AND granted
      AND d.datname = current_database()"""
# Before PostgreSQL 17 the queue holds 8 GB, so stand-ins say that it is full and refuse a NOTIFY.
STAND_INS = """
ALTER FUNCTION pg_notification_queue_usage RENAME TO real_queue_usage;
ALTER FUNCTION pg_notify RENAME TO real_notify;
CREATE TABLE public.queue AS SELECT 0::double precision AS usage;
GRANT SELECT ON public.queue TO PUBLIC;
CREATE FUNCTION pg_catalog.pg_notification_queue_usage() RETURNS double precision LANGUAGE sql
    AS 'SELECT usage FROM public.queue';
CREATE FUNCTION pg_catalog.pg_notify(text, text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF pg_notification_queue_usage() = 1 THEN RAISE program_limit_exceeded; END IF;
    PERFORM real_notify($1, $2);
END $$"""


def wait_for_sleep(database):
    wait_until(lambda: database.value(ASLEEP), "the writer to sleep")


@contextmanager
def wake_ups(database):
    """Gives a function that counts the NOTIFYs which have called for the writer so far."""
    with database.connect(autocommit=True) as listening:
        query(listening, "LISTEN pgbell")

        def count():
            query(listening, "NOTIFY pgbell, 'end'")
            return [one.payload for one in listening.notifies].count("writer")

        yield count


def commit(database, to="ana", **options):
    with database.connect(autocommit=True) as connection:
        notify(connection, to, **options)


def test_with_no_server_no_host_notifies(database):
    with wake_ups(database) as count:
        commit(database)
        assert count() == 0


def test_a_host_wakes_a_sleeping_writer_and_leaves_a_waking_one_alone(start_server, database):
    reader = start_server(workers=2).reader("ana")
    wait_for_sleep(database)
    with wake_ups(database) as count, database.connect() as busy:
        commit(database)
        assert count() == 1

        # An open transaction that found the writer awake keeps it so.
        def found_it_awake():
            busy.rollback()
            commit(database, "bo")
            notify(busy, "ana")
            return query(busy, "SELECT 1 FROM pg_locks WHERE pid = pg_backend_pid() AND objid = 1")

        wait_until(found_it_awake)
        before = count()
        for _ in range(50):
            commit(database)
        reader.wait_for_items(51)
        busy.commit()
        assert count() == before
    reader.wait_for_items(52)
    wait_for_sleep(database)


def test_hosts_stop_notifying_before_the_writers_first_step_is_done(start_server, database):
    reader = start_server().reader("ana")
    wait_for_sleep(database)
    with database.connect() as other_writer:
        query(other_writer, "LOCK TABLE pgbell.writer_lock IN EXCLUSIVE MODE")
        commit(database)
        wait_until(lambda: not database.value(ASLEEP), "the writer to wake")
    reader.wait_for_items(1)


def test_a_host_with_a_short_lock_timeout_never_notifies(start_server, database):
    reader = start_server().reader("ana")
    wait_for_sleep(database)
    with wake_ups(database) as count, database.connect() as host:
        query(host, "SET lock_timeout = '50ms'")
        notify(host, "ana")
        host.commit()
        assert count() == 0
    reader.wait_for_items(1)


def test_another_worker_takes_over_when_the_sleeper_loses_its_connection(start_server, database):
    reader = start_server(workers=2).reader("ana")
    wait_for_sleep(database)
    database.query(ASLEEP.replace("count(*)", "pg_terminate_backend(pid, 5000)"))
    commit(database)
    reader.wait_for_items(1)
    wait_for_sleep(database)


def test_two_phase_commit_works(tmp_path):
    with throwaway_cluster(tmp_path, max_prepared_transactions=2) as cluster:
        database = Databases(cluster).migrated()
        with Server(database) as server, database.connect(autocommit=True) as host:
            reader = server.reader("ana")
            # Well past the time at which the writer would otherwise sleep.
            looks = "SELECT xact_commit FROM pg_stat_database WHERE datname = current_database()"
            wait_until(lambda: database.value(looks) > 400)
            for name in ("kept", "undone"):
                query(host, "BEGIN")
                notify(host, "ana", data={"message": name})
                query(host, f"PREPARE TRANSACTION '{name}'")
            server.host.say("ana", "meanwhile")
            for _ in range(3):
                database.query("SELECT pgbell._run_chore('floor')")
            query(host, "COMMIT PREPARED 'kept'")
            query(host, "ROLLBACK PREPARED 'undone'")
            assert [item["title"] for item in reader.wait_for_items(2)] == ["kept", "meanwhile"]


@pytest.fixture
def small_queue(database, tmp_path):
    """A database, and a function that fills its NOTIFY queue."""
    if int(database.value("SHOW server_version_num")) < 170000:
        database.query(STAND_INS, superuser=True)
        yield database, lambda: database.query("UPDATE queue SET usage = 1", superuser=True)
        return
    with throwaway_cluster(tmp_path, max_notify_queue_pages=64) as cluster:
        real = Databases(cluster).migrated()
        with real.connect() as stuck:
            query(stuck, "LISTEN host_channel; COMMIT; BEGIN; SELECT 1")

            def fill():
                with suppress(ProgramLimitExceeded):
                    for _ in range(1000):
                        real.query("SELECT pg_notify('host_channel', repeat('x', 7900))")

            yield real, fill


def test_a_full_notify_queue_fails_no_host_and_stops_no_delivery(small_queue):
    database, fill = small_queue
    with SmtpSink() as mail, Server(database, mail.env) as server:
        reader = server.reader("ana")
        stream = reader.stream()
        wait_for_sleep(database)
        fill()
        with pytest.raises(ProgramLimitExceeded):
            database.query("SELECT pg_notify('host_channel', '')")

        database.query("""SELECT pgbell.set_recipient('ana', '{"email": "ana@example.com"}')""")
        commit(database, type="PASSWORD_CHANGED", data={"via": "reset"})
        stream.next("notification", type="PASSWORD_CHANGED")
        assert len(mail.wait_for(1, to="ana@example.com")) == 1
        server.host.say("ana", "By HTTP")
        stream.next("notification", title="By HTTP")
        reader.read_all()
        stream.next("unread-count", count=0)
