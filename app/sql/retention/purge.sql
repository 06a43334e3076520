-- The kinds of purge that have work waiting. Every worker asks, so it writes nothing, and looks at
-- one end of one index for each. A null `keep_items` keeps items for ever.
CREATE OR REPLACE FUNCTION pgbell._purge_due(keep_finished interval, keep_items interval)
RETURNS text[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    r pgbell.retention := (SELECT r FROM pgbell.retention r);
    finished timestamptz := now() - keep_finished;
BEGIN
    RETURN array_remove(ARRAY[
        CASE WHEN pgbell._older_messages(r.aged_to, now() - keep_items, 1) <> '{}' THEN 'aged' END,
        (SELECT 'items' FROM pgbell._finished_items(finished, 1)),
        (SELECT 'deliveries' FROM pgbell._finished_deliveries(finished, 1)),
        (SELECT 'bounces' FROM pgbell._unchecked_bounces(finished, 1)),
        CASE WHEN pgbell._older_messages(r.swept_to, finished, 1) <> '{}' THEN 'messages' END,
        (SELECT 'markers' FROM pgbell._spent_markers(1))
    ], NULL);
END
$$;

-- Does one batch of a kind of purge, as the writer, and says whether it could.
CREATE OR REPLACE FUNCTION pgbell._purge(kind text, keep_finished interval, keep_items interval)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    batch CONSTANT integer := 1000;
    finished timestamptz := now() - keep_finished;
    r pgbell.retention;
    older pgbell.age[];
    stamps bigint[];
    ended integer;
BEGIN
    IF NOT pgbell._take_duty('retention') THEN
        RETURN false;
    END IF;
    -- The outbox may hold a delivery, and then this gives way.
    SET LOCAL lock_timeout = '50ms';
    SELECT * INTO r FROM pgbell.retention;
    CASE kind
        WHEN 'aged' THEN
            older := pgbell._older_messages(r.aged_to, now() - keep_items, batch);
            stamps := ARRAY(
                SELECT o.stamp FROM unnest(older) o WHERE (
                    SELECT m.ended IS NULL OR m.ended = 'resolved' FROM pgbell.messages m
                    WHERE m.stamp = o.stamp));
            ended := pgbell._end_messages(stamps, 'expired', NULL);
            UPDATE pgbell.retention SET aged_to = coalesce(older[cardinality(older)], aged_to)
            WHERE ended = cardinality(stamps);
        WHEN 'items' THEN
            PERFORM pgbell._purge_items(finished, batch);
        WHEN 'deliveries' THEN
            WITH removed AS (
                DELETE FROM pgbell.deliveries WHERE ctid = ANY (ARRAY(
                    SELECT pgbell._finished_deliveries(finished, batch)))
                RETURNING message)
            SELECT array_agg(message) INTO stamps FROM removed;
            PERFORM pgbell._drop_old_orphans(stamps);
        WHEN 'bounces' THEN
            PERFORM pgbell._purge_bounces(finished, batch);
        WHEN 'messages' THEN
            older := pgbell._older_messages(r.swept_to, finished, batch);
            PERFORM pgbell._drop_orphans(ARRAY(SELECT o.stamp FROM unnest(older) o));
            UPDATE pgbell.retention SET swept_to = coalesce(older[cardinality(older)], swept_to);
        WHEN 'markers' THEN
            DELETE FROM pgbell.markers
            WHERE subject = ANY (ARRAY(SELECT pgbell._spent_markers(batch)));
    END CASE;
    RESET lock_timeout;
    RETURN true;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    RETURN false;
END
$$;

-- Deletes a batch of dismissed items and tombstones. No reader can see them, so only the cursors
-- from before their last change are reset.
CREATE OR REPLACE FUNCTION pgbell._purge_items(before timestamptz, max_rows integer)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pgbell._drop_old_orphans(pgbell._delete_items(ARRAY(
        SELECT f.address FROM pgbell._finished_items(before, max_rows) f)));
END
$$;

-- A batch of the items that were dismissed or removed before a time.
CREATE OR REPLACE FUNCTION pgbell._finished_items(before timestamptz, max_rows integer)
RETURNS TABLE (address tid) LANGUAGE sql STABLE AS $$
    SELECT i.ctid FROM unnest('{dismissed,gone}'::pgbell.item_state[]) s (state),
        LATERAL (
            SELECT i.ctid FROM pgbell.items i
            WHERE i.state = s.state AND i.state_at < before ORDER BY i.state_at LIMIT max_rows) i
    LIMIT max_rows
$$;

-- A batch of the deliveries that finished before a time, but for those whose throttle still holds.
CREATE OR REPLACE FUNCTION pgbell._finished_deliveries(before timestamptz, max_rows integer)
RETURNS SETOF tid LANGUAGE sql STABLE AS $$
    SELECT d.ctid FROM pgbell.deliveries d
    WHERE d.finished_at < before AND CASE WHEN d.state = 'sent' AND d.throttle_key IS NOT NULL THEN (
        SELECT d.throttle_from + t.throttle * interval '1 s' > now()
        FROM pgbell.messages m JOIN pgbell.types t ON t.name = m.type WHERE m.stamp = d.message)
    END IS NOT TRUE
    ORDER BY d.finished_at LIMIT max_rows
$$;

-- The next batch of messages past a place and before a time, oldest first.
CREATE OR REPLACE FUNCTION pgbell._older_messages(
    after pgbell.age, before timestamptz, max_rows integer)
RETURNS pgbell.age[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT (m.created_at, m.stamp)::pgbell.age FROM pgbell.messages m
        WHERE (m.created_at, m.stamp) > (after.created_at, after.stamp) AND m.created_at < before
        ORDER BY m.created_at, m.stamp LIMIT max_rows);
END
$$;

-- Called with messages that have just lost an item or a delivery. Retention looks at a message only
-- once, so those that it has passed must go here. Younger ones still keep their idempotency keys.
CREATE OR REPLACE FUNCTION pgbell._drop_old_orphans(stamps bigint[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    swept pgbell.age := (SELECT r.swept_to FROM pgbell.retention r);
BEGIN
    PERFORM pgbell._drop_orphans(ARRAY(
        SELECT m.stamp FROM pgbell.messages m
        WHERE m.stamp = ANY (stamps) AND (m.created_at, m.stamp)::pgbell.age <= swept));
END
$$;

-- Deletes those of the messages that nothing holds.
CREATE OR REPLACE FUNCTION pgbell._drop_orphans(stamps bigint[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    orphans bigint[] := pgbell._orphans(stamps);
BEGIN
    DELETE FROM pgbell.messages WHERE stamp = ANY (orphans);
END
$$;

-- Those of the messages that no item shows and that nothing is left to send. Items are asked last,
-- as that may pass over many tombstones.
CREATE OR REPLACE FUNCTION pgbell._orphans(stamps bigint[])
RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT m.stamp FROM pgbell.messages m WHERE m.stamp = ANY (stamps) AND coalesce(
        (SELECT true FROM pgbell.schedules s WHERE s.message = m.stamp),
        (SELECT true FROM pgbell.jobs j WHERE j.message = m.stamp AND j.kind = 'deliver'),
        (SELECT true FROM pgbell.deliveries d
         WHERE d.message = m.stamp AND (d.inbox_id IS NOT NULL OR d.state IN ('queued', 'failed'))
         LIMIT 1),
        (SELECT true FROM pgbell._holders(m.stamp, 0, 1))
    ) IS NULL);
END
$$;

-- A batch of the markers that no send can need any more: none with a lower stamp waits, is set
-- aside, or can still commit.
CREATE OR REPLACE FUNCTION pgbell._spent_markers(max_rows integer)
RETURNS SETOF uuid LANGUAGE sql STABLE AS $$
    SELECT m.subject FROM pgbell.markers m WHERE m.stamp < least(
        (SELECT f.stamp FROM pgbell.log_floor f),
        (SELECT min(c.stamp) FROM pgbell.failed_commands c WHERE c.kind = 'send'))
    ORDER BY m.stamp LIMIT max_rows
$$;
