-- What the host libraries' test helpers call. These run with their caller's rights, so only the
-- schema's owner can use them.

-- Deletes all that hosts and readers have written. A table that is not named here is emptied.
CREATE OR REPLACE FUNCTION pgbell._delete_all()
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    one regclass;
BEGIN
    LOCK TABLE pgbell.writer_lock IN EXCLUSIVE MODE;
    -- On a test's few rows, DELETE is much faster than TRUNCATE, and it waits for no reader.
    FOR one IN
        SELECT c.oid FROM pg_class c
        WHERE c.relnamespace = 'pgbell'::regnamespace AND c.relkind = 'r'
          AND c.relname <> ALL ('{alembic_version,state,types,removed_types,data_rules,secrets,
              granted_roles,duties,log_floor,retention,senders,console_sessions,sources,receipts}')
    LOOP
        EXECUTE format('DELETE FROM %s', one);
    END LOOP;
END
$$;

-- The same, between tests. A test run that is pointed at a live database by mistake must not empty
-- it. So the database needs "test" in its name, or must have been empty at its first reset.
CREATE OR REPLACE FUNCTION pgbell._reset()
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    -- It has the name, so that a dump does not carry it to another database.
    mark text := format('Tests may empty this schema in the database %s.', current_database());
BEGIN
    IF current_database() !~* '(^|[^a-z])(py)?test'
        AND obj_description('pgbell'::regnamespace, 'pg_namespace') IS DISTINCT FROM mark
    THEN
        IF EXISTS (SELECT FROM pgbell.commands) OR EXISTS (SELECT FROM pgbell.messages)
            OR EXISTS (SELECT FROM pgbell.inboxes) OR EXISTS (SELECT FROM pgbell.tenants)
            OR EXISTS (SELECT FROM pgbell.failed_commands)
        THEN
            RAISE 'pgbell will not reset the database "%": it holds data, and may not be for tests',
                current_database()
                USING ERRCODE = 'object_not_in_prerequisite_state', HINT =
                'If it is for tests, put "test" in its name, or run SELECT pgbell._delete_all().';
        END IF;
        EXECUTE format('COMMENT ON SCHEMA pgbell IS %L', mark);
    END IF;
    PERFORM pgbell._delete_all();
END
$$;

-- Flushes, and gives all that `pgbell render` needs for a recipient. That command cannot
-- ask for itself: a test's sends are often never committed.
CREATE OR REPLACE FUNCTION pgbell._snapshot(recipient text, options jsonb)
RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    asked jsonb := pgbell._checked('ask', jsonb_build_object('recipient', recipient), options);
    of_tenant text := coalesce(asked ->> 'tenant', '');
BEGIN
    PERFORM pgbell.flush();
    RETURN (
        SELECT json_build_object(
            'build', s.build, 'catalogue', s.catalogue, 'inbox', inbox, 'items', ARRAY(
                SELECT to_json(shown) FROM pgbell.items i, pgbell._shown(i) shown
                WHERE i.inbox_id = inbox.id AND i.latest IS NOT NULL ORDER BY i.position DESC),
            'messages', ARRAY(
                SELECT json_build_array(m.type, m.data)
                FROM unnest(pgbell._messages_of(of_tenant, asked ->> 'recipient')) m))
        FROM pgbell.state s, pgbell._inbox(of_tenant, asked ->> 'recipient') inbox);
END
$$;
