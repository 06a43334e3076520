-- What the end of a message does to the items that show it. Each function takes three lists of one
-- length: an inbox, its item, and the message.

-- Marks items resolved and read on behalf of a resolved message. A group that has grown since stays
-- as it is, and a snoozed item has nothing left to come back for.
CREATE OR REPLACE FUNCTION pgbell._resolve_items(inboxes bigint[], items bigint[], stamps bigint[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    held pgbell.items[] := ARRAY(
        SELECT i FROM unnest(inboxes, items, stamps) h (inbox, item, stamp),
            pgbell._item(h.inbox, h.item) i
        WHERE i.latest = h.stamp AND (
            i.resolved_at IS NULL OR i.read_at IS NULL OR 'snoozed' IN (i.state, i.former_state)));
    dismissed pgbell.items;
BEGIN
    PERFORM pgbell._write_items(ARRAY(
        SELECT CASE WHEN i.state IN ('archived', 'dismissed')
            THEN pgbell._restated(i, i.state, coalesce(i.read_at, now()), i.state_at, now())
            ELSE pgbell._restated(i, 'read', coalesce(i.read_at, now()), NULL, now()) END
        FROM unnest(held) i));
    -- Nor does undoing a dismissal bring the snooze back.
    FOR dismissed IN SELECT * FROM unnest(held) i WHERE i.former_state = 'snoozed' LOOP
        UPDATE pgbell.items SET former_state = 'read', former_state_at = NULL
        WHERE message = dismissed.message AND inbox_id = dismissed.inbox_id;
    END LOOP;
END
$$;

-- Takes messages out of items. A group shrinks where it stands; an item with nothing left becomes
-- a tombstone. `number` is the place of this removal in the writer's order.
CREATE OR REPLACE FUNCTION pgbell._withdraw_items(
    inboxes bigint[], items bigint[], stamps bigint[], number bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    -- The groups that lose the message which they show.
    shown_in bigint[];
    shown_by bigint[];
    addresses tid[];
    hashes bigint[];
BEGIN
    -- By address, so that each pair is one look-up, whatever the statistics say.
    SELECT array_agg(s.ctid ORDER BY h.nth), array_agg(s.actor ORDER BY h.nth)
    INTO addresses, hashes
    FROM unnest(inboxes, stamps) WITH ORDINALITY h (inbox, stamp, nth) LEFT JOIN LATERAL (
        SELECT s.ctid, s.actor FROM pgbell.shares s
        WHERE s.message = h.stamp AND s.inbox_id = h.inbox OFFSET 0) s ON true;
    DELETE FROM pgbell.shares WHERE ctid = ANY (addresses);
    IF FOUND THEN
        SELECT array_agg(h.inbox), array_agg(h.item) INTO shown_in, shown_by
        FROM unnest(inboxes, items, stamps) h (inbox, item, stamp), pgbell._item(h.inbox, h.item) i
        WHERE i.latest = h.stamp AND i.size > 1;
    END IF;
    PERFORM pgbell._write_items(ARRAY(
        SELECT CASE WHEN rest.shown = '{}'
            THEN (i.inbox_id, i.message, 'gone', NULL, now(), i.position, NULL, NULL, NULL, NULL,
                0, 0, NULL, NULL, NULL)::pgbell.change
            ELSE (i.inbox_id, i.message, i.state, i.read_at, i.state_at, i.position, i.type,
                rest.shown[1], i.grouping, nullif(rest.shown[2:], '{}'), i.size - h.taken,
                i.actors - h.actors_lost,
                CASE WHEN h.leaving && (i.latest || i.others) THEN (
                    SELECT nullif(a.messages[2:], '{}') FROM pgbell._last_actors(
                        h.inbox, h.item, least(i.actors - h.actors_lost, 3)) a) ELSE i.others END,
                i.resolved_at, i.action_taken)::pgbell.change END
        FROM (
            SELECT inbox, item, count(*) AS taken, array_agg(stamp) AS leaving,
                count(DISTINCT coalesce(hash, stamp)) FILTER (
                    WHERE (SELECT * FROM pgbell._has_actor(item, hash)) IS NULL
                )::integer AS actors_lost
            FROM unnest(inboxes, items, stamps, hashes) h (inbox, item, stamp, hash)
            GROUP BY inbox, item) h,
        pgbell._item(h.inbox, h.item) i,
        LATERAL (
            -- The OFFSET has the list worked out once, and not at each of its three uses.
            SELECT ARRAY(
                SELECT s.message FROM pgbell._last_shares(h.inbox, h.item) s
                WHERE i.grouping IS NOT NULL) AS shown
            OFFSET 0) rest));
    -- A group that now shows a resolved message was unread only for the one that has left.
    IF shown_in IS NOT NULL THEN
        PERFORM pgbell._resolve_items(
            array_agg(i.inbox_id), array_agg(i.message), array_agg(i.latest))
        FROM unnest(shown_in, shown_by) h (inbox, item), pgbell._item(h.inbox, h.item) i
        WHERE (SELECT m.ended IS NOT NULL AND m.resolved_as < number FROM pgbell.messages m
               WHERE m.stamp = i.latest);
    END IF;
END
$$;
