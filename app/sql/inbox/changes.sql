-- Readers' changes, several to a commit. `asked` is a JSON list of `app.store.changes.Change`. The
-- answer has a row for each, in order, with the inbox as it now is and:
-- - for a change to an item, that item, unless the inbox has no such item;
-- - for `read-all`, the `position` to go on from, if there is more to mark.
CREATE OR REPLACE FUNCTION pgbell._apply_changes(asked jsonb)
RETURNS SETOF pgbell.reading LANGUAGE plpgsql AS $$
DECLARE
    origin text := (SELECT pgbell._origin(s) FROM pgbell.state s);
    changes pgbell.reader_change[];
    change pgbell.reader_change;
    rounds integer;
    go_on_from bigint[];
    answer pgbell.reading;
BEGIN
    LOCK TABLE pgbell.writer_lock IN EXCLUSIVE MODE;
    -- An item's id names its inbox, which must be the reader's own. Two changes to one item are
    -- made in separate rounds.
    SELECT array_agg(
        (nth, round, tenant, recipient, inbox, item, action, until, up_to, types, action_taken)
        ::pgbell.reader_change ORDER BY nth), max(round)
    INTO changes, rounds FROM (
        SELECT a.nth, a.tenant, a.recipient, a.item, a.action, a.until, a.up_to, a.types,
            a.action_taken, (
            SELECT b.id FROM pgbell.inboxes b WHERE b.tenant = a.tenant
              AND b.recipient = a.recipient AND (b.id = a.inbox OR a.item IS NULL)) AS inbox,
            CASE WHEN a.item IS NOT NULL
                THEN row_number() OVER (PARTITION BY a.inbox, a.item ORDER BY a.nth) END AS round
        FROM ROWS FROM (jsonb_to_recordset(asked) AS (tenant text, recipient text, inbox bigint,
            item bigint, action text, until timestamptz, up_to bigint, types text[],
            action_taken text)) WITH ORDINALITY a (tenant, recipient, inbox, item, action, until,
            up_to, types, action_taken, nth)) a;

    WHILE EXISTS (SELECT FROM pgbell.jobs) LOOP
        EXIT WHEN pgbell._catch_up(ARRAY(SELECT c.inbox FROM unnest(changes) c));
    END LOOP;
    FOR round IN 1 .. coalesce(rounds, 0) LOOP
        PERFORM pgbell._change_items(changes, round);
    END LOOP;
    FOREACH change IN ARRAY changes LOOP
        IF change.action = 'seen' THEN
            PERFORM pgbell._mark_seen(change.inbox, change.up_to);
        ELSIF change.action = 'read-all' THEN
            go_on_from[change.nth] := pgbell._mark_all_read(change.inbox, change.types,
                change.up_to, greatest(pgbell._step_size() / cardinality(changes), 20));
        ELSIF change.action IN ('mute', 'unmute') THEN
            PERFORM pgbell._set_muted(change.inbox, change.item, change.action = 'mute');
        END IF;
    END LOOP;

    FOR answer IN
        SELECT c.nth - 1, NULL::bigint, origin, b.*, shown.*
        FROM unnest(changes) c CROSS JOIN pgbell._inbox(c.tenant, c.recipient) b
        LEFT JOIN LATERAL (
            SELECT s.* FROM pgbell._item(c.inbox, c.item) i, pgbell._shown(ROW(i.*)) s
            WHERE i.state <> 'gone' AND (i.state <> 'dismissed' OR c.action = 'dismiss')
        ) shown ON true
        ORDER BY c.nth
    LOOP
        answer.position := coalesce(answer.position, go_on_from[answer.nth + 1]);
        RETURN NEXT answer;
    END LOOP;
END
$$;

-- Makes the changes of one round, each to the state of one item. A change that changes nothing
-- writes nothing.
CREATE OR REPLACE FUNCTION pgbell._change_items(changes pgbell.reader_change[], of_round integer)
RETURNS void LANGUAGE plpgsql SET lock_timeout = '200ms' AS $$
DECLARE
    changed pgbell.change[] := ARRAY(
        SELECT pgbell._restated(i, new_state, new_read_at, new_state_at, NULL, c.action_taken)
        FROM unnest(changes) c, pgbell._item(c.inbox, c.item) i,
            LATERAL (SELECT CASE
                WHEN c.action IN ('read', 'act') THEN coalesce(i.read_at, now())
                WHEN c.action <> 'unread' THEN i.read_at END) r (new_read_at),
            LATERAL (SELECT CASE
                WHEN c.action = 'dismiss' THEN 'dismissed'
                WHEN c.action = 'archive' THEN 'archived'
                WHEN c.action = 'snooze' THEN 'snoozed'
                WHEN i.former_state IN ('archived', 'snoozed') THEN i.former_state
                WHEN c.action <> 'unarchive' AND i.state IN ('archived', 'snoozed') THEN i.state
                WHEN new_read_at IS NULL THEN 'unread'
                ELSE 'read' END) s (new_state),
            LATERAL (SELECT CASE
                WHEN new_state IN ('read', 'unread') THEN NULL
                WHEN c.action = 'snooze' THEN c.until
                WHEN c.action = 'restore' THEN i.former_state_at
                WHEN new_state = i.state THEN i.state_at
                ELSE now() END) t (new_state_at)
        WHERE c.round = of_round AND i.state <> 'gone'
          AND (i.state = 'dismissed') = (c.action = 'restore')
          AND CASE WHEN c.action = 'act' THEN i.action_taken IS NULL AND i.type = ANY (c.types)
              ELSE (new_state, new_read_at, new_state_at)
                  IS DISTINCT FROM (i.state, i.read_at, i.state_at) END);
BEGIN
    PERFORM pgbell._write_items(changed);
    -- Another resolve has something to do for these again.
    UPDATE pgbell.messages SET closed = false WHERE closed AND stamp = ANY (ARRAY(
        SELECT c.latest FROM unnest(changed) c WHERE c.read_at IS NULL OR c.state = 'snoozed'));
END
$$;

-- Marks a batch of the unread items up to a position read, newest first: those of some types, or
-- all. Returns the position to go on from, or null when none is left.
CREATE OR REPLACE FUNCTION pgbell._mark_all_read(
    inbox bigint, types text[], up_to bigint, max_rows integer)
RETURNS bigint LANGUAGE plpgsql SET lock_timeout = '200ms' AS $$
DECLARE
    before bigint := least(up_to, 9223372036854775806) + 1;
    changes pgbell.change[] := ARRAY(
        SELECT pgbell._restated(i, 'read', now(), NULL)
        FROM pgbell._newest(inbox, '{unread}', types, before, max_rows) i ORDER BY i.position DESC);
BEGIN
    PERFORM pgbell._write_items(changes);
    RETURN (changes[max_rows]).position - 1;
END
$$;

-- Notes that the reader has seen the list up to a position. No item changes, only `unseen`.
CREATE OR REPLACE FUNCTION pgbell._mark_seen(inbox bigint, up_to bigint)
RETURNS void LANGUAGE plpgsql SET lock_timeout = '200ms' AS $$
DECLARE
    changed bigint;
BEGIN
    UPDATE pgbell.inboxes b SET version = version + 1, seen = least(up_to, top), unseen = (
        SELECT count(*) FROM pgbell.items i
        -- `latest IS NOT NULL` is the condition of the index of positions.
        WHERE i.inbox_id = inbox AND i.latest IS NOT NULL AND i.state = 'unread'
          AND i.position > up_to)
    WHERE b.id = inbox AND b.seen < least(up_to, b.top)
    RETURNING pgbell._inbox_hash((SELECT s.salt FROM pgbell.state s), tenant, recipient)
    INTO changed;
    PERFORM pgbell._ring(array_remove(ARRAY[changed], NULL));
END
$$;

-- Sends a reader a TEST item by the normal path, and returns the message's id; or null if they
-- had ten in the last minute. The writer's lock makes that count hold across workers.
CREATE OR REPLACE FUNCTION pgbell._send_test(of_tenant text, of_recipient text)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    inbox bigint;
BEGIN
    LOCK TABLE pgbell.writer_lock IN EXCLUSIVE MODE;
    inbox := (pgbell._inbox_ids(of_tenant, ARRAY[of_recipient]))[1];
    RETURN pgbell.notify('TEST', ARRAY[of_recipient],
        jsonb_build_object('sentAt', pgbell._utc(now())),
        jsonb_build_object('tenant', nullif(of_tenant, '')))
    WHERE 10 > (
        SELECT count(*) FROM pgbell.items i WHERE i.inbox_id = inbox AND i.type = 'TEST'
          AND i.position > pgbell._position(clock_timestamp() - interval '1 minute')
    ) + (
        SELECT count(*) FROM pgbell.commands c WHERE c.tenant = of_tenant
          AND c.body @> jsonb_build_object('type', 'TEST', 'to', ARRAY[of_recipient]));
END
$$;
