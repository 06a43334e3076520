-- A message's state, and what became of it for one recipient or for the `max_rows` inboxes past
-- `after`. A null `space` is every tenant's. Returns null if there is no such message.
CREATE OR REPLACE FUNCTION pgbell._message_report(
    of_tenant text, of_id uuid, of_recipient text, after bigint, max_rows integer)
RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
    m pgbell.messages;
    scheduled boolean;
    fanning_out boolean;
    inboxes bigint[];
    entries jsonb[];
BEGIN
    SELECT * INTO m FROM pgbell.messages WHERE id = of_id;
    IF NOT FOUND THEN
        SELECT c.id, c.tenant, c.body ->> 'type', c.body ->> 'key', c.body ->> 'actor'
        INTO m.id, m.tenant, m.type, m.key, m.actor
        FROM (
            SELECT id, tenant, body FROM pgbell.commands
            UNION ALL SELECT id, tenant, body FROM pgbell.failed_commands) c
        WHERE c.id = of_id LIMIT 1;
    END IF;
    IF m.id IS NULL OR m.tenant <> of_tenant THEN
        RETURN NULL;
    END IF;
    scheduled := EXISTS (SELECT FROM pgbell.schedules s WHERE s.message = m.stamp);
    fanning_out := EXISTS (
        SELECT FROM pgbell.jobs j WHERE j.message = m.stamp AND j.kind = 'deliver');

    IF of_recipient IS NOT NULL THEN
        inboxes := ARRAY(
            SELECT i.id FROM pgbell.inboxes i
            WHERE i.tenant = m.tenant AND i.recipient = of_recipient);
    ELSE
        inboxes := pgbell._reached(m.stamp, after, max_rows + 1);
    END IF;

    entries := ARRAY(
        SELECT pgbell._delivery_report(d, pgbell._cancelled(m, d.channel)) FROM pgbell.deliveries d
        WHERE d.message = m.stamp AND d.inbox_id IS NULL AND of_recipient IS NULL AND after = 0
    ) || ARRAY(SELECT unnest(pgbell._inbox_report(m, inbox)) FROM unnest(inboxes[:max_rows]) inbox);

    RETURN jsonb_build_object(
        'id', m.id, 'type', m.type, 'tenant', nullif(m.tenant, ''), 'key', m.key, 'actor', m.actor,
        'createdAt', pgbell._utc(m.created_at), 'expiresAt', pgbell._utc(m.expires_at),
        'state', CASE
            WHEN m.stamp IS NULL THEN 'pending'
            WHEN m.ended IS NOT NULL THEN m.ended
            WHEN fanning_out THEN 'fanning-out'
            WHEN scheduled THEN 'scheduled'
            ELSE 'done' END,
        'progress', CASE WHEN m.reached IS NOT NULL
            THEN jsonb_build_object('reached', m.reached, 'audience', m.audience) END,
        'next', CASE WHEN cardinality(inboxes) > max_rows THEN inboxes[max_rows]::text END,
        'channels', coalesce((SELECT t.channels FROM pgbell.types t WHERE t.name = m.type), '{}'),
        'deliveries', entries,
        'reason', CASE
            WHEN entries <> '{}' OR of_recipient IS NULL AND after > 0 THEN NULL
            WHEN m.ended IS NOT NULL THEN m.ended
            WHEN m.stamp IS NULL OR scheduled OR fanning_out THEN 'not-reached'
            WHEN of_recipient IS NULL THEN 'empty-audience'
            WHEN inboxes = '{}' THEN 'unknown-recipient'
            ELSE 'not-in-audience' END);
END
$$;

-- What became of a message for one inbox: its item, and then its deliveries.
CREATE OR REPLACE FUNCTION pgbell._inbox_report(m pgbell.messages, inbox bigint)
RETURNS jsonb[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT jsonb_build_object(
            'id', NULL, 'channel', 'inbox', 'state', 'sent',
            'recipient', (SELECT b.recipient FROM pgbell.inboxes b WHERE b.id = inbox),
            'reason', NULL, 'detail', NULL, 'canRetry', false, 'attempts', 1, 'reference', NULL,
            'nextAttemptAt', NULL, 'finishedAt', pgbell._utc(m.created_at),
            'item', i.state, 'readAt', pgbell._utc(i.read_at),
            'resolvedAt', pgbell._utc(i.resolved_at))
        FROM pgbell._item_of(m.stamp, inbox) i
    ) || ARRAY(
        SELECT pgbell._delivery_report(d, pgbell._cancelled(m, d.channel))
        FROM pgbell._deliveries_of(m.stamp, inbox) d ORDER BY d.channel);
END
$$;

-- A delivery as the API shows it. What will never go, as its message has `ended` or its channel has
-- no settings, says so before a worker comes to it.
CREATE OR REPLACE FUNCTION pgbell._delivery_report(d pgbell.deliveries, ended text)
RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
    waiting boolean := d.state = 'queued';
    -- A line is sent when its digest is.
    carrier pgbell.deliveries := d;
    senders text;
    -- Why it is as good as skipped.
    doomed text;
    state text;
BEGIN
    IF waiting AND d.digest IS NOT NULL THEN
        SELECT * INTO carrier FROM pgbell.deliveries WHERE id = d.digest;
    END IF;
    IF waiting THEN
        senders := pgbell._sender_state(carrier.channel);
        doomed := coalesce(ended, CASE WHEN senders = 'gone' AND carrier.due_at <= clock_timestamp()
            AND carrier.pushed IS NULL THEN 'not-configured' END);
    END IF;
    state := CASE
        WHEN NOT waiting THEN d.state
        WHEN carrier.lease IS NOT NULL AND carrier.due_at > now() THEN 'sending'
        WHEN doomed IS NOT NULL THEN 'skipped'
        WHEN carrier.attempts > 0 AND carrier.reason IS DISTINCT FROM 'quiet-hours' THEN 'retrying'
        ELSE 'queued' END;
    RETURN jsonb_build_object(
        'id', d.id::text, 'channel', d.channel, 'state', state,
        'recipient', (SELECT i.recipient FROM pgbell.inboxes i WHERE i.id = d.inbox_id),
        'reason', CASE
            WHEN waiting AND state = 'skipped' THEN doomed
            WHEN state = 'queued' AND senders <> 'alive' THEN 'not-configured'
            WHEN state = 'queued' AND carrier.reason = 'quiet-hours' THEN carrier.reason
            ELSE d.reason END,
        'detail', CASE WHEN state <> 'skipped' OR NOT waiting THEN d.error END,
        'canRetry', d.error IS NOT NULL AND state <> 'sending' AND doomed IS NULL
            AND pgbell._is_owed(d.message, d.inbox_id, d.channel),
        'attempts', carrier.attempts, 'reference', carrier.reference,
        'nextAttemptAt', CASE WHEN state IN ('queued', 'retrying')
            THEN pgbell._utc(carrier.due_at) END,
        'finishedAt', pgbell._utc(d.finished_at));
END
$$;

-- Whether a message should still go out on a channel: it has not ended, for everybody or for the
-- inbox. If it has, a failure to send it is no longer anybody's trouble.
CREATE OR REPLACE FUNCTION pgbell._is_owed(of_message bigint, inbox bigint, channel text)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM pgbell.messages m WHERE m.stamp = of_message
          AND pgbell._cancelled(m, channel) IS NULL AND (m.expires_at <= now()) IS NOT TRUE
    ) AND NOT EXISTS (
        SELECT FROM pgbell._item_of(of_message, inbox) i WHERE i.resolved_at IS NOT NULL);
END
$$;

-- The next `max_rows` inboxes that have an item or a delivery of a message, by id.
CREATE OR REPLACE FUNCTION pgbell._reached(of_message bigint, after bigint, max_rows integer)
RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    -- An inbox has at most one delivery of a message on each channel, and one if it was muted.
    RETURN ARRAY(
        SELECT h.inbox_id FROM pgbell._holders(of_message, after, max_rows) h
        UNION (
            SELECT d.inbox_id FROM pgbell.deliveries d
            -- As a range, this can only be read from `deliveries_by_message`.
            WHERE (d.message, d.inbox_id) > (of_message, after) AND d.message <= of_message
            ORDER BY d.message, d.inbox_id
            LIMIT (cardinality(pgbell._channels('to_recipients')) + 1) * max_rows)
        ORDER BY 1 LIMIT max_rows);
END
$$;
