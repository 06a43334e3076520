-- Applies the next commands of some tenants, or of all, and takes them out of the log. It says
-- whether more can be done at once.
--
-- If a batch fails it is halved until the faulty command stands alone. That command holds up its
-- tenant until it is three seconds old, in case the fault passes, and is then set aside.
CREATE OR REPLACE FUNCTION pgbell._apply_waiting(tenants text[])
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    floor bigint := (SELECT f.stamp FROM pgbell.log_floor f);
    commands pgbell.command[];
    unapplied pgbell.command[];
    stopped text[];
    size integer;
    more boolean;
    late boolean;
BEGIN
    -- Tenants come in a random order, so that one whose commands are slow is not always first.
    -- A batch is bounded in bytes too, since one command may name 10,000 recipients.
    SELECT array_agg((c.stamp, c.kind, c.tenant, c.id, c.body, c.called_at)::pgbell.command
            ORDER BY c.nth) FILTER (WHERE c.bytes_before < 500000),
        bool_or(c.bytes_before >= 500000 OR c.is_last_of_share),
        min(c.stamp) < (SELECT max(m.stamp) FROM pgbell.markers m) OR bool_or(c.kind = 'retract')
    INTO commands, more, late FROM (
        SELECT c.*, row_number() OVER turns AS nth,
            sum(pg_column_size(c.body)) OVER turns - pg_column_size(c.body) AS bytes_before
        FROM pgbell._next_commands(floor, tenants) c
        WINDOW turns AS (ORDER BY hashtextextended(c.tenant, (SELECT (random() * 1e9)::bigint)),
            c.stamp)) c;
    IF late OR more THEN
        commands := pgbell._check_late_sends(commands);
    END IF;

    size := cardinality(commands);
    WHILE cardinality(commands) > 0 LOOP
        BEGIN
            unapplied := pgbell._apply(commands[:size]);
            DELETE FROM pgbell.commands done WHERE done.stamp = ANY (ARRAY(
                SELECT c.stamp FROM unnest(commands[:size]) c
                EXCEPT SELECT c.stamp FROM unnest(unapplied) c));
            stopped := ARRAY(SELECT c.tenant FROM unnest(unapplied) c GROUP BY 1);
            more := more OR stopped <> '{}';
            commands := commands[size + 1:];
        EXCEPTION WHEN OTHERS THEN
            IF pgbell._is_transient(SQLSTATE) THEN
                RAISE;
            ELSIF size > 1 THEN
                -- Each attempt at a locked row takes its timeout, so fewer are made.
                size := ceil(least(size, cardinality(commands))
                    / CASE SQLSTATE WHEN '55P03' THEN 32.0 ELSE 2.0 END);
                CONTINUE;
            END IF;
            WITH faulty AS (
                DELETE FROM pgbell.commands c WHERE stamp = (commands[1]).stamp
                  AND called_at < clock_timestamp() - interval '3 s' AND SQLSTATE <> '55P03'
                RETURNING stamp, kind, tenant, id, body, called_at, xid)
            INSERT INTO pgbell.failed_commands SELECT *, SQLSTATE || ' ' || SQLERRM FROM faulty;
            more := FOUND;
            stopped := ARRAY[(commands[1]).tenant];
            size := cardinality(commands);
        END;
        IF stopped <> '{}' THEN
            commands := ARRAY(SELECT c FROM unnest(commands) c WHERE c.tenant <> ALL (stopped));
        END IF;
    END LOOP;
    RETURN coalesce(more, false);
END
$$;

-- The oldest commands of some tenants, or of all. If more are waiting than one step takes, each
-- tenant gets an equal share. A tenant's commands are never taken out of the order of their stamps.
CREATE OR REPLACE FUNCTION pgbell._next_commands(floor bigint, tenants text[])
RETURNS TABLE (stamp bigint, kind text, tenant text, id uuid, body jsonb, called_at timestamptz,
    is_last_of_share boolean)
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE oldest AS (
        SELECT * FROM pgbell.commands c WHERE tenants IS NULL AND c.stamp >= floor
        ORDER BY c.stamp LIMIT pgbell._step_size() + 1
    ), crowded AS (
        SELECT count(*) > pgbell._step_size() AS is_crowded FROM oldest
    ), waiting (tenant, first) AS (
        -- One probe for each tenant, from that of the oldest command and around the alphabet.
        -- The last probe's condition is always true, and lets it use the index of tenants.
        (SELECT o.tenant, o.tenant FROM oldest o, crowded WHERE is_crowded ORDER BY o.stamp LIMIT 1)
        UNION
        SELECT coalesce(
            (SELECT c.tenant FROM pgbell.commands c WHERE c.tenant > w.tenant ORDER BY 1 LIMIT 1),
            (SELECT c.tenant FROM pgbell.commands c WHERE c.tenant >= '' ORDER BY 1 LIMIT 1)), w.first
        FROM waiting w
    ), chosen AS (
        SELECT t.tenant, greatest(pgbell._step_size() / count(*) OVER (), 1) AS share FROM (
            (SELECT w.tenant FROM waiting w LIMIT pgbell._step_size())
            UNION SELECT unnest(tenants) COLLATE "C") t
    )
    SELECT o.stamp, o.kind, o.tenant, o.id, o.body, o.called_at, false
    FROM oldest o, crowded WHERE NOT is_crowded
    UNION ALL
    SELECT c.stamp, c.kind, c.tenant, c.id, c.body, c.called_at,
        is_crowded OR row_number() OVER (PARTITION BY c.tenant) = t.share
    FROM crowded, chosen t, LATERAL (
        -- Compared as a row, so that only the index of tenants can serve it.
        SELECT * FROM pgbell.commands c
        WHERE (c.tenant, c.stamp) >= (t.tenant, floor) AND c.tenant <= t.tenant
        ORDER BY c.tenant, c.stamp LIMIT t.share) c
$$;

-- How many commands of some tenants, or of all, wait with a stamp below `below`; `max_rows` at most.
CREATE OR REPLACE FUNCTION pgbell._backlog(tenants text[], below bigint, max_rows integer)
RETURNS integer LANGUAGE plpgsql STABLE AS $$
BEGIN
    below := coalesce(below, 9223372036854775807);
    IF tenants IS NULL THEN
        RETURN count(*) FROM (
            SELECT FROM pgbell.commands c WHERE c.stamp >= (SELECT f.stamp FROM pgbell.log_floor f)
              AND c.stamp < below ORDER BY c.stamp LIMIT max_rows) waiting;
    END IF;
    RETURN count(*) FROM (
        SELECT FROM pgbell.log_floor f, unnest(tenants) t (tenant), LATERAL (
            -- Compared as rows, so that only the index of tenants can serve it.
            SELECT FROM pgbell.commands c
            WHERE (c.tenant, c.stamp) >= (t.tenant, f.stamp) AND c.tenant <= t.tenant
              AND (c.tenant, c.stamp) < (t.tenant, below)
            ORDER BY c.tenant, c.stamp LIMIT max_rows) c
        LIMIT max_rows) waiting;
END
$$;

-- Whether raising the floor is worth a write.
CREATE OR REPLACE FUNCTION pgbell._floor_is_behind()
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN f.stamp + 1000 < (SELECT s.last_value FROM pgbell.stamps s)
        OR f.stamp <= (SELECT max(m.stamp) FROM pgbell.markers m)
    FROM pgbell.log_floor f;
END
$$;

-- Moves the floor up to where no lower stamp waits or can still commit. Reading the log starts
-- there, so it does not pass over the dead rows that a long snapshot, such as pg_dump's, keeps.
--
-- A transaction that has taken a stamp holds a lock on the log. So once all that held one when a
-- stamp was noted have ended, every lower stamp is committed or gone. A prepared transaction has
-- no name that lasts, so the floor waits while there is any.
CREATE OR REPLACE FUNCTION pgbell._raise_floor()
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    newest bigint := nextval('pgbell.stamps');
    open text[] := ARRAY(
        SELECT CASE WHEN l.pid IS NULL THEN 'prepared' ELSE l.virtualtransaction END
        FROM pg_locks l
        WHERE l.relation = 'pgbell.commands'::regclass AND l.mode = 'RowExclusiveLock'
          AND l.database = (SELECT d.oid FROM pg_database d WHERE d.datname = current_database()));
BEGIN
    UPDATE pgbell.log_floor f SET next = newest, callers = open, stamp = least(f.next, (
        SELECT c.stamp FROM pgbell.commands c WHERE c.stamp >= f.stamp ORDER BY c.stamp LIMIT 1))
    WHERE NOT open && (f.callers || 'prepared'::text);
END
$$;
