-- Applies `erase`. The inbox loses its name at once, so later commands find none and make a new
-- one, while a job deletes what the old one holds.
CREATE OR REPLACE FUNCTION pgbell._erase_recipient(c pgbell.command)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    name text := c.body ->> 'id';
    authored boolean := c.body @> '{"authored": true}';
    inboxes bigint[] := pgbell._inbox_ids(c.tenant, ARRAY[name]);
BEGIN
    PERFORM pgbell._leave_markers(c);
    PERFORM pgbell._retract_unheld(pgbell._remove_name(c.tenant, name));
    PERFORM pgbell._detach_inboxes(inboxes);
    PERFORM pgbell._begin_job(c, CASE WHEN authored THEN 'retract_authored' ELSE 'forget_actor' END,
        jsonb_build_object('id', name));
    PERFORM pgbell._begin_job(c, 'empty', jsonb_build_object('inbox', inbox))
    FROM unnest(inboxes) inbox;
    RETURN 1;
END
$$;

-- Takes a recipient out of all that waits and names them. Returns the messages that were waiting to
-- go out for them alone, at a time or by webhook, and so are about them.
--
-- The indexes of names work only by a bitmap scan. With IS TRUE, the tenant is only a filter.
CREATE OR REPLACE FUNCTION pgbell._remove_name(of_tenant text, name text)
RETURNS bigint[] LANGUAGE plpgsql SET enable_bitmapscan = on SET enable_indexscan = off AS $$
DECLARE
    theirs bigint[];
BEGIN
    DELETE FROM pgbell.failed_commands w WHERE w.tenant = of_tenant AND (
        w.kind = 'profile' AND w.body ->> 'id' = name
        OR w.kind = 'send' AND NOT w.body ?| '{topics,everyone}'
            AND pgbell._named(w.body) = ARRAY[name]);
    UPDATE pgbell.failed_commands w SET body = jsonb_set(w.body, '{recipients}',
        to_jsonb(array_remove(pgbell._names(w.body -> 'recipients'), name)))
    WHERE w.tenant = of_tenant AND w.body ? 'recipients';
    UPDATE pgbell.jobs SET skip = array_remove(skip, name)
    WHERE tenant = of_tenant AND name = ANY (skip);

    WITH scheduled AS (
        UPDATE pgbell.schedules
        SET named = array_remove(named, name), skip = array_remove(skip, name)
        WHERE named || skip @> ARRAY[name] AND (tenant = of_tenant) IS TRUE
        RETURNING message, named = '{}' AND topics = '{}' AND NOT everyone AS is_alone
    ), hooked AS (
        UPDATE pgbell.deliveries d SET recipients = array_remove(d.recipients, name)
        WHERE d.recipients @> ARRAY[name]
          AND (SELECT m.tenant = of_tenant FROM pgbell.messages m WHERE m.stamp = d.message)
        RETURNING message,
            d.recipients = '{}' AND d.audience = '{"topics": [], "everyone": false}' AS is_alone
    )
    SELECT array_agg(message) INTO theirs FROM (TABLE scheduled UNION TABLE hooked) s WHERE is_alone;
    RETURN theirs;
END
$$;

-- Does one step of `erase_tenant`, which stays at the head of its tenant's line until it is done.
-- Inboxes go first, so that no item outlives its message.
CREATE OR REPLACE FUNCTION pgbell._erase_tenant(c pgbell.command)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    batch integer := pgbell._step_size();
    inboxes bigint[] := ARRAY(
        SELECT i.id FROM pgbell.inboxes i WHERE i.tenant = c.tenant
        ORDER BY i.recipient DESC LIMIT batch);
    stamps bigint[];
BEGIN
    PERFORM pgbell._leave_markers(c);
    DELETE FROM pgbell.failed_commands w WHERE w.tenant = c.tenant;
    DELETE FROM pgbell.jobs WHERE tenant = c.tenant;
    DELETE FROM pgbell.schedules WHERE tenant = c.tenant;
    DELETE FROM pgbell.tenants WHERE id = c.tenant;
    PERFORM pgbell._detach_inboxes(inboxes);
    IF NOT pgbell._empty_inboxes(inboxes) OR cardinality(inboxes) = batch THEN
        RETURN 0;
    END IF;
    -- The second condition is that of the index of tenants.
    stamps := ARRAY(
        SELECT m.stamp FROM pgbell.messages m WHERE m.tenant = c.tenant AND m.tenant <> ''
        LIMIT batch);
    DELETE FROM pgbell.messages WHERE stamp = ANY (stamps);
    DELETE FROM pgbell.bounces WHERE ctid = ANY (ARRAY(
        SELECT b.ctid FROM pgbell.bounces b WHERE b.tenant = c.tenant LIMIT batch));
    RETURN (cardinality(stamps) < batch
        AND NOT EXISTS (SELECT FROM pgbell.bounces b WHERE b.tenant = c.tenant))::integer;
END
$$;

-- Takes from inboxes all that names their owners, so that no reader, send or mail finds them.
-- Their open streams get a reset.
CREATE OR REPLACE FUNCTION pgbell._detach_inboxes(ids bigint[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    addresses pgbell.addresses[];
BEGIN
    ids := ARRAY(
        SELECT i.id FROM pgbell.inboxes i WHERE i.id = ANY (ids) AND num_nulls(i.recipient) = 0);
    PERFORM pgbell._reset_inboxes(ids);
    addresses := ARRAY(
        SELECT a.address FROM pgbell.inboxes i, LATERAL (
            -- The OFFSET keeps this a look-up by key, where a join might read every address.
            SELECT a AS address FROM pgbell.addresses a
            WHERE a.tenant = i.tenant AND a.recipient = i.recipient OFFSET 0) a
        WHERE i.id = ANY (ids));
    -- By address, so that each inbox is one look-up, whatever the statistics say.
    DELETE FROM pgbell.profiles WHERE ctid = ANY (ARRAY(
        SELECT (
            SELECT p.ctid FROM pgbell.profiles p
            WHERE p.tenant = i.tenant AND p.recipient = i.recipient)
        FROM pgbell.inboxes i WHERE i.id = ANY (ids)));
    PERFORM pgbell._forget_bounces(addresses);
    DELETE FROM pgbell.subscriptions WHERE inbox_id = ANY (ids);
    UPDATE pgbell.inboxes SET recipient = NULL WHERE id = ANY (ids);
END
$$;

-- Deletes a batch of what detached inboxes hold, and the messages that nobody else holds. If that
-- was all, it deletes the inboxes and says so.
CREATE OR REPLACE FUNCTION pgbell._empty_inboxes(ids bigint[])
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    batch integer := pgbell._step_size();
    stamps bigint[];
    orphans bigint[];
    finished boolean;
BEGIN
    -- Nobody can read these inboxes, so their counts need not follow.
    WITH shared AS (
        DELETE FROM pgbell.shares WHERE ctid = ANY (ARRAY(
            SELECT s.ctid FROM pgbell.shares s WHERE s.inbox_id = ANY (ids)
            ORDER BY s.inbox_id, s.item LIMIT batch))
        RETURNING message
    ), listed AS (
        DELETE FROM pgbell.items WHERE ctid = ANY (ARRAY(
            SELECT i.ctid FROM pgbell.items i WHERE i.inbox_id = ANY (ids)
            ORDER BY i.inbox_id, i.version LIMIT batch))
        RETURNING message
    ), queued AS (
        DELETE FROM pgbell.deliveries WHERE id = ANY (ARRAY(
            SELECT d.id FROM pgbell.deliveries d WHERE d.inbox_id = ANY (ids)
            ORDER BY d.inbox_id, d.message LIMIT batch))
        RETURNING message
    )
    SELECT array_agg(message), count(*) < batch INTO stamps, finished
    FROM (TABLE shared UNION ALL TABLE listed UNION ALL TABLE queued) removed;

    -- One that was sent with an idempotency key is emptied instead, so that a retry does not bring
    -- the erased inbox back. An imported one has a fingerprint too, but no such retry.
    orphans := pgbell._orphans(stamps);
    DELETE FROM pgbell.messages m WHERE m.stamp = ANY (orphans) AND (
        m.fingerprint IS NULL OR m.fingerprint = pgbell._history_fingerprint(m.type, m.created_at));
    DELETE FROM pgbell.deliveries WHERE message = ANY (orphans);
    PERFORM pgbell._retract_unheld(orphans);

    DELETE FROM pgbell.inboxes WHERE finished AND id = ANY (ids);
    RETURN finished;
END
$$;

-- Retracts messages that no reader has.
CREATE OR REPLACE FUNCTION pgbell._retract_unheld(stamps bigint[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE pgbell.messages SET ended = 'retracted', closed = true WHERE stamp = ANY (stamps);
    IF FOUND THEN
        DELETE FROM pgbell.schedules WHERE message = ANY (stamps);
        PERFORM pgbell._blank_messages(stamps);
    END IF;
END
$$;
