-- An import has two steps for each batch of rows, so that one batch is checked while the one before
-- is stored. Both return their errors, since PostgreSQL logs a failed statement with its data.

-- Whether a command below a stamp, or the rest of its work, has yet to be applied.
CREATE OR REPLACE FUNCTION pgbell._has_earlier_work(below bigint)
RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT pgbell._backlog(NULL, below, 1) > 0
        OR EXISTS (SELECT FROM pgbell.jobs j WHERE j.command < below AND j.error IS NULL)
$$;

-- The index and the problem of each row of a JSON list that cannot be imported.
CREATE OR REPLACE FUNCTION pgbell._check_history(given text)
RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        WITH checked AS MATERIALIZED (
            SELECT nth, pgbell._history_row_problem(entry,
                (SELECT t.fields FROM pgbell.types t WHERE t.name = type),
                (SELECT r.misfit FROM pgbell.data_rules r WHERE r.name = type), now()) AS problem
            FROM jsonb_array_elements(given::jsonb) WITH ORDINALITY e (entry, nth),
                LATERAL (SELECT pgbell._string(entry -> 'type')) named (type))
        SELECT json_build_object(
            'problems', coalesce(json_agg(json_build_array(nth - 1, problem)), '[]'))
        FROM checked WHERE problem IS NOT NULL);
EXCEPTION WHEN OTHERS OR query_canceled THEN
    RETURN json_build_object('failure', SQLSTATE);
END
$$;

-- Imports a JSON list of checked rows in one transaction. Says how many were added and replaced,
-- and which were refused. A row's message id comes from its inbox and `sourceId`, so a second run
-- finds it.
CREATE OR REPLACE FUNCTION pgbell._import_rows(given text, dry_run boolean, may_replace boolean)
RETURNS json LANGUAGE plpgsql SET lock_timeout = '500ms' AS $$
DECLARE
    entries jsonb[] := ARRAY(SELECT jsonb_array_elements(given::jsonb));
    problems json;
    ids uuid[];
    stamps bigint[];
    added integer;
    replaced integer;
BEGIN
    -- Taken before the comparison, so that no reader or other import changes what it finds.
    IF NOT dry_run THEN
        LOCK TABLE pgbell.writer_lock IN EXCLUSIVE MODE;
        PERFORM FROM (
            SELECT coalesce(entry ->> 'tenant', '') COLLATE "C" AS tenant,
                array_agg(entry ->> 'recipient') AS names
            FROM unnest(entries) entry GROUP BY 1 ORDER BY 1) tenants,
            pgbell._open_inboxes(tenants.tenant, tenants.names);
    END IF;

    WITH named AS MATERIALIZED (
        SELECT nth, entry, pgbell._hash_uuid(
            'import', entry ->> 'tenant', entry ->> 'recipient', entry ->> 'sourceId') AS id
        FROM unnest(entries) WITH ORDINALITY e (entry, nth)
    ), found AS MATERIALIZED (
        SELECT n.*, (SELECT m.stamp FROM pgbell.messages m WHERE m.id = n.id) AS stamp,
            min(nth) OVER (PARTITION BY id) AS first
        FROM named n
    ), compared AS MATERIALIZED (
        SELECT f.*, CASE WHEN stamp IS NOT NULL
            THEN pgbell._history_difference(entry, stamp) END AS difference
        FROM found f WHERE nth = first
    ), refused (nth, problem) AS (
        SELECT nth, 'sourceId: already names an item of this recipient in this file, with other '
            || 'content; give each source table its own prefix'
        FROM found WHERE nth <> first AND entry <> entries[first]
        UNION ALL
        SELECT nth, 'sourceId: already names an item of this recipient, whose ' || difference
            || ' differs; use --replace to update it, or give each source table its own prefix'
        FROM compared WHERE difference IS NOT NULL AND NOT may_replace
    )
    SELECT (SELECT coalesce(json_agg(json_build_array(nth - 1, problem)), '[]') FROM refused),
        array_agg(id ORDER BY nth), array_agg(stamp ORDER BY nth), array_agg(entry ORDER BY nth),
        count(*) - count(stamp), count(stamp)
    INTO problems, ids, stamps, entries, added, replaced
    FROM compared WHERE stamp IS NULL OR difference IS NOT NULL AND may_replace;

    IF ids IS NOT NULL AND NOT dry_run THEN
        PERFORM pgbell._store_history(ids, stamps, entries);
    END IF;
    RETURN json_build_object('added', added, 'replaced', replaced, 'problems', problems);
EXCEPTION WHEN OTHERS OR query_canceled THEN
    RETURN json_build_object('failure', SQLSTATE);
END
$$;

-- What is wrong with a row of `pgbell import`. Its content is checked as a send's is.
CREATE OR REPLACE FUNCTION pgbell._history_row_problem(
    entry jsonb, fields jsonb, misfit jsonpath, present timestamptz)
RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN coalesce(
        pgbell._keys_problem(
            entry, '{sourceId,type,recipient,tenant,data,createdAt,readAt,dismissedAt}'),
        pgbell._name_problem('sourceId', entry -> 'sourceId', true),
        pgbell._name_problem('recipient', entry -> 'recipient', true),
        pgbell._name_problem('tenant', entry -> 'tenant', false),
        CASE WHEN nullif(entry -> 'createdAt', 'null') IS NULL THEN 'createdAt: is required' END,
        pgbell._past_problem('createdAt', entry -> 'createdAt', present),
        pgbell._past_problem('readAt', entry -> 'readAt', present),
        pgbell._past_problem('dismissedAt', entry -> 'dismissedAt', present),
        pgbell._message_problem(
            jsonb_build_object('type', entry -> 'type', 'to', '[]'::jsonb, 'data', entry -> 'data'),
            fields, misfit));
END
$$;

-- What is wrong with an optional time in the past. An item from the future would sit above
-- everything sent until then.
CREATE OR REPLACE FUNCTION pgbell._past_problem(field text, given jsonb, present timestamptz)
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN given <> 'null' THEN coalesce(
        pgbell._time_problem(field, given),
        CASE WHEN (given #>> '{}')::timestamptz NOT BETWEEN 'epoch' AND present + interval '1 min'
            THEN field || ': must be between 1970 and now; check its time zone' END) END
$$;

-- The first key in which a row differs from what was imported for it, or null. Once its reader has
-- changed the item, whether it is read or dismissed is theirs to say. One that has left is ignored.
CREATE OR REPLACE FUNCTION pgbell._history_difference(entry jsonb, of_message bigint)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT CASE
            WHEN m.type <> entry ->> 'type' THEN 'type'
            WHEN m.created_at <> (entry ->> 'createdAt')::timestamptz THEN 'createdAt'
            WHEN m.data <> pgbell._data(entry)::text THEN 'data'
            WHEN i.version <> i.born THEN NULL
            WHEN i.read_at IS DISTINCT FROM (entry ->> 'readAt')::timestamptz THEN 'readAt'
            WHEN i.state_at IS DISTINCT FROM (entry ->> 'dismissedAt')::timestamptz
                THEN 'dismissedAt'
            END
        FROM pgbell.messages m, pgbell.items i
        WHERE m.stamp = of_message AND m.ended IS NULL
          AND i.message = of_message AND i.state <> 'gone');
END
$$;

-- Stores checked rows as messages and items, each at the position of its own time. A row that has
-- a stamp replaces that message. Nothing is grouped or queued for another channel.
CREATE OR REPLACE FUNCTION pgbell._store_history(ids uuid[], stamps bigint[], entries jsonb[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    changes pgbell.change[] := '{}';
    change pgbell.change;
    inboxes bigint[] := '{}';
    -- The replaced items that their readers have never changed.
    untouched bigint[];
    former pgbell.items;
    oldest timestamptz;
    place bigint;
    r record;
BEGIN
    FOR r IN
        WITH given AS MATERIALIZED (
            SELECT coalesce(g.stamp, nextval('pgbell.stamps')) AS stamp, g.id, g.nth, g.entry,
                coalesce(g.entry ->> 'tenant', '') AS tenant, g.entry ->> 'type' AS type,
                (g.entry ->> 'createdAt')::timestamptz AS created_at,
                CASE WHEN g.stamp IS NOT NULL THEN
                    (SELECT m.created_at FROM pgbell.messages m WHERE m.stamp = g.stamp)
                END AS former_time
            FROM unnest(ids, stamps, entries) WITH ORDINALITY g (id, stamp, entry, nth)
        ), added AS (
            INSERT INTO pgbell.messages (stamp, id, created_at, tenant, type, data)
            SELECT stamp, id, created_at, tenant, type, pgbell._data(entry)::text
            FROM given WHERE former_time IS NULL
        )
        SELECT g.stamp, g.type, g.created_at, g.former_time, g.nth, b.id AS inbox, b.top,
            (g.entry ->> 'readAt')::timestamptz AS read_at,
            (g.entry ->> 'dismissedAt')::timestamptz AS dismissed_at
        -- OFFSET 0 makes this one index probe for each row, whatever the statistics say.
        FROM given g, LATERAL (
            SELECT b.id, b.top FROM pgbell.inboxes b
            WHERE b.tenant = g.tenant AND b.recipient = g.entry ->> 'recipient' OFFSET 0) b
        ORDER BY b.id, g.created_at, g.nth
    LOOP
        IF r.inbox IS DISTINCT FROM inboxes[cardinality(inboxes)] THEN
            inboxes := inboxes || r.inbox;
            place := NULL;
        END IF;
        IF r.created_at IS DISTINCT FROM r.former_time THEN
            place := greatest(pgbell._position(r.created_at), place + 1);
            IF place <= r.top THEN
                place := pgbell._free_position(r.inbox, place, r.created_at);
            END IF;
            oldest := least(oldest, r.created_at);
        END IF;
        change := ROW(r.inbox, r.stamp,
            CASE WHEN r.dismissed_at IS NOT NULL THEN 'dismissed'
                WHEN r.read_at IS NOT NULL THEN 'read' ELSE 'unread' END,
            r.read_at, r.dismissed_at, place, r.type, r.stamp, NULL, NULL, 1, 1, NULL, NULL, NULL
        )::pgbell.change;

        IF r.former_time IS NOT NULL THEN
            UPDATE pgbell.messages SET type = r.type, created_at = r.created_at,
                data = pgbell._data(entries[r.nth])::text, fingerprint = NULL
            WHERE stamp = r.stamp;
            SELECT * INTO former FROM pgbell.items WHERE message = r.stamp AND inbox_id = r.inbox;
            IF r.created_at = r.former_time THEN
                change.position := former.position;
            END IF;
            IF former.version = former.born THEN
                untouched := untouched || r.stamp;
            ELSE
                change.state := former.state;
                change.read_at := former.read_at;
                change.state_at := former.state_at;
                change.resolved_at := former.resolved_at;
                change.action_taken := former.action_taken;
            END IF;
        END IF;
        changes := changes || change;
    END LOOP;

    PERFORM pgbell._write_items(changes);
    UPDATE pgbell.items SET born = version WHERE message = ANY (untouched);
    -- Old items are no news, so open lists reload and announce nothing.
    PERFORM pgbell._reset_inboxes(inboxes);
    UPDATE pgbell.retention SET aged_to = (oldest, 0) WHERE aged_to > (oldest, 0)::pgbell.age
        AND oldest IS NOT NULL;
END
$$;

-- The fingerprint that release 0.1 gave an imported message. An erase must not take it for the
-- fingerprint of an idempotency key.
CREATE OR REPLACE FUNCTION pgbell._history_fingerprint(type text, created_at timestamptz)
RETURNS uuid LANGUAGE sql STABLE AS $$
    SELECT pgbell._hash_uuid(type, pgbell._position(created_at)::text)
$$;

-- The first free position of an inbox from `place` on, for an item sent at a past moment. Items
-- that share a time take the microseconds after it; their run is crossed in doubling strides, so
-- that 100,000 of them cost no more each than ten.
CREATE OR REPLACE FUNCTION pgbell._free_position(inbox bigint, place bigint, sent timestamptz)
RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    stride bigint;
BEGIN
    WHILE EXISTS (SELECT FROM pgbell._created_at(inbox, place)) LOOP
        stride := 1;
        WHILE (SELECT moment <= sent FROM pgbell._created_at(inbox, place + 2 * stride)) LOOP
            stride := 2 * stride;
        END LOOP;
        place := place + stride;
    END LOOP;
    RETURN place;
END
$$;

-- When the item at a position of an inbox was sent, or null if the position is free. Asking for
-- an order keeps a plan that was made for an empty table on the index of positions.
CREATE OR REPLACE FUNCTION pgbell._created_at(inbox bigint, place bigint)
RETURNS TABLE (moment timestamptz) LANGUAGE sql STABLE AS $$
    SELECT (SELECT m.created_at FROM pgbell.messages m WHERE m.stamp = i.latest)
    FROM unnest('{unread,read,archived,snoozed,dismissed}'::pgbell.item_state[]) s (state),
    LATERAL (
        SELECT i.latest FROM pgbell.items i
        WHERE i.inbox_id = inbox AND i.state = s.state AND i.latest IS NOT NULL
          AND i.position BETWEEN place AND place ORDER BY i.position LIMIT 1) i
    LIMIT 1
$$;
