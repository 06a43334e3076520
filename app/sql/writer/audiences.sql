-- Whom a send or a start is for, in the form in which a schedule keeps it. A start whose message
-- has ended meanwhile is for nobody.
CREATE OR REPLACE FUNCTION pgbell._audience(c pgbell.command)
RETURNS pgbell.schedules LANGUAGE plpgsql STABLE AS $$
DECLARE
    a pgbell.schedules;
BEGIN
    IF c.kind = 'start' THEN
        SELECT * INTO a FROM pgbell.schedules s WHERE s.message = (c.body ->> 'message')::bigint;
        RETURN a;
    END IF;
    a.message := c.stamp;
    a.due_at := c.body ->> 'sendAt';
    a.tenant := c.tenant;
    a.named := pgbell._named(c.body);
    a.topics := ARRAY(
        SELECT pgbell._hash_uuid(c.tenant, topic)
        FROM unnest(pgbell._names(c.body -> 'topics')) topic);
    a.everyone := c.body @> '{"everyone": true}';
    a.skip := CASE WHEN a.everyone OR a.topics <> '{}'
        THEN array_remove(
            pgbell._names(c.body -> 'except') || a.named || (c.body ->> 'actor'), NULL)
        ELSE '{}' END;
    RETURN a;
END
$$;

-- Those whom a send names and does not leave out.
CREATE OR REPLACE FUNCTION pgbell._named(body jsonb)
RETURNS text[] LANGUAGE sql IMMUTABLE AS $$
    SELECT pgbell._without(pgbell._names(body -> 'to'), pgbell._names(body -> 'except'))
$$;

-- The next subscribers of some topics, or inboxes of a whole tenant, in the order of their names.
-- Someone in several topics comes once.
CREATE OR REPLACE FUNCTION pgbell._members(
    of_tenant text, topics uuid[], everyone boolean, after text, max_rows integer)
RETURNS TABLE (inbox_id bigint, recipient text) LANGUAGE sql STABLE AS $$
    (SELECT i.id, i.recipient FROM pgbell.inboxes i
     WHERE everyone AND i.tenant = of_tenant AND i.recipient > after
     ORDER BY i.recipient LIMIT max_rows)
    UNION ALL
    (SELECT DISTINCT ON (s.recipient) s.inbox_id, s.recipient FROM unnest(topics) t (id), LATERAL (
        SELECT * FROM pgbell.subscriptions s WHERE s.topic_id = t.id AND s.recipient > after
        ORDER BY s.recipient LIMIT max_rows) s
     WHERE NOT everyone ORDER BY s.recipient LIMIT max_rows)
$$;

-- A row if `_members` would give an inbox. As a set it is planned with its caller.
CREATE OR REPLACE FUNCTION pgbell._membership(inbox bigint, topics uuid[], everyone boolean)
RETURNS SETOF boolean LANGUAGE sql STABLE AS $$
    -- The ORDER BY keeps this on the index of inboxes; the other would read whole topics.
    SELECT true WHERE everyone AND inbox IS NOT NULL OR (
        SELECT true FROM pgbell.subscriptions s WHERE s.inbox_id = inbox AND s.topic_id = ANY (topics)
        ORDER BY s.inbox_id, s.topic_id LIMIT 1)
$$;

-- Takes scheduled messages off the schedule, and returns those that are still to be delivered.
CREATE OR REPLACE FUNCTION pgbell._start(arrivals pgbell.arrival[])
RETURNS pgbell.arrival[] LANGUAGE plpgsql AS $$
DECLARE
    live pgbell.arrival[];
    a pgbell.arrival;
BEGIN
    FOREACH a IN ARRAY arrivals LOOP
        DELETE FROM pgbell.schedules WHERE message = a.stamp;
        UPDATE pgbell.messages SET as_of = a.number, reached = reached + jsonb_array_length(a.names),
            audience = reached + jsonb_array_length(a.names)
        WHERE stamp = a.stamp AND coalesce(expires_at > clock_timestamp(), true)
        RETURNING type, key INTO a.type, a.key;
        IF FOUND THEN
            live := live || a;
        END IF;
    END LOOP;
    RETURN live;
END
$$;

-- Leaves a large audience to a job. Those who are named get the message at once, as `named`.
CREATE OR REPLACE FUNCTION pgbell._begin_fan_out(a pgbell.schedules, named pgbell.arrival)
RETURNS void LANGUAGE sql AS $$
    UPDATE pgbell.messages
    SET as_of = named.number, reached = jsonb_array_length(named.names), audience = NULL
    WHERE stamp = a.message;
    INSERT INTO pgbell.jobs (number, tenant, kind, message, topics, everyone, skip)
    VALUES (named.number, a.tenant, 'deliver', a.message, a.topics, a.everyone, a.skip);
    SELECT pgbell._announce('writer');
$$;

-- Blanks the data of messages whose audience proved empty, unless a webhook needs it. It may be
-- about somebody who was left out, and no erase could find it by its recipients.
CREATE OR REPLACE FUNCTION pgbell._forget_data(stamps bigint[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    stamps := pgbell._orphans(stamps);
    UPDATE pgbell.messages SET data = '{}' WHERE stamp = ANY (stamps);
END
$$;
