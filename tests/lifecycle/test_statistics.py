"""Queries stay on their indexes, whatever the statistics and the version of PostgreSQL."""

from tests.lifecycle.spaces import REPLY, StillSpace, people, reply_data
from tests.support.database import notify, query

BLOCKS = """SELECT sum(pg_stat_get_xact_blocks_fetched(indexrelid)) FROM pg_index
    WHERE indrelid = 'pgbell.shares'::regclass"""


def retract_and_count_blocks(connection, key):
    ((before,),) = query(connection, BLOCKS)
    body = f'[{{"all": [{{"key": "{key}"}}]}}]'
    ((outcome,),) = query(connection, "SELECT pgbell._submit('retract', 'all', %s, NULL)", [body])
    assert outcome["matched"] == 1
    ((after,),) = query(connection, BLOCKS)
    connection.commit()
    return after - before


def test_a_retract_reads_little_of_a_table_that_has_grown_since_it_was_analysed(database):
    database.query("ANALYZE pgbell.shares")
    with database.connect() as connection:
        notify(connection, people(100), key="plain")
        query(connection, "SELECT pgbell.flush()")
        connection.commit()
        retract_and_count_blocks(connection, "plain")
        database.notify(people(6000), REPLY, reply_data("Ben"), key="bulk")
        database.notify(people(100), REPLY, reply_data("Ben"), key="few")
        StillSpace(database).settle()
        assert 100 < retract_and_count_blocks(connection, "few") < 100 * 10


def test_no_index_depends_on_a_condition_that_newer_planners_drop(server):
    """From version 17, `IS NOT NULL` on a NOT NULL column is gone before indexes are matched."""
    guarded = server.database.query(
        """SELECT i.indexrelid::regclass::text, a.attnotnull AND a.attnum <> ALL (i.indkey)
            FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid
            WHERE i.indexrelid::regclass::text LIKE 'pgbell.%'
              AND strpos(pg_get_expr(i.indpred, i.indrelid), '(' || a.attname || ' IS NOT NULL') > 0
        """
    )
    assert guarded
    assert [index for index, lost in guarded if lost] == []


def test_export_and_erase_do_not_read_other_peoples_schedules_and_webhooks(database):
    database.query("UPDATE pgbell.types SET channels = '{inbox,webhook}' WHERE name = 'WELCOME'")
    database.query(
        """SELECT pgbell.notify('WELCOME', ARRAY[n::text], '{}',
            '{"sendAt": "2090-01-01T00:00:00Z"}')
        FROM generate_series(1, 2000) n; SELECT pgbell.flush()"""
    )
    with database.connect() as connection:
        assert query(connection, "SELECT count(*) FROM pgbell._waiting_for('', '7')") == [(1,)]
        query(connection, "SELECT pgbell.erase('7'), pgbell.flush()")
        ((read,),) = query(
            connection,
            """SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
            WHERE relnamespace = 'pgbell'::regnamespace AND relname ~ '^(schedules|deliveries)'""",
        )
        assert query(connection, "SELECT count(*) FROM pgbell.schedules") == [(1999,)]
    assert read < 200


def test_storing_profiles_does_not_read_other_peoples_addresses(database):
    with database.connect() as connection:
        query(
            connection,
            """SELECT pgbell.set_recipient(
                n::text, jsonb_build_object('email', n || '@example.com'))
            FROM generate_series(1, 1500) n; SELECT pgbell.flush()""",
        )
        ((read,),) = query(
            connection,
            """SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
            WHERE relnamespace = 'pgbell'::regnamespace AND relname ~ '^addresses'""",
        )
        assert query(connection, "SELECT count(*) FROM pgbell.addresses") == [(1500,)]
    assert read < 1500


def test_a_key_that_nobody_has_muted_is_looked_up_once_for_all_recipients(database):
    with database.connect() as connection:
        notify(connection, people(300), key="k")
        query(connection, "SELECT pgbell.flush()")
        ((scans,),) = query(
            connection,
            """SELECT sum(pg_stat_get_xact_numscans(indexrelid)) FROM pg_index
            WHERE indrelid = 'pgbell.mutes'::regclass""",
        )
        assert query(connection, "SELECT count(*) FROM pgbell.items") == [(300,)]
    assert scans == 1


def test_a_backlog_is_not_read_over_and_over_if_the_log_was_last_seen_empty(database):
    database.notify("ana")
    database.query("VACUUM ANALYZE pgbell.commands")
    with database.connect() as connection:
        # A session keeps the plans that it made for the empty log.
        query(connection, "SELECT pgbell.notify('WELCOME', '{}'), pgbell.flush()")
        query(connection, "SELECT pgbell.notify('WELCOME', '{}') FROM generate_series(1, 5000)")
        ((before,),) = query(connection, BLOCKS.replace("shares", "commands"))
        query(connection, "SELECT pgbell.flush()")
        ((after,),) = query(connection, BLOCKS.replace("shares", "commands"))
    assert after - before < 5 * 5000
