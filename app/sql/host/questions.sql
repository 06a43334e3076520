-- The number on a recipient's badge. The caller's own sends count once they are committed.
CREATE OR REPLACE FUNCTION pgbell.unread_count(recipient text, options jsonb DEFAULT '{}')
RETURNS integer LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    asked jsonb := pgbell._checked('ask', jsonb_build_object('recipient', recipient), options);
BEGIN
    PERFORM pgbell._check_caller('pgbell.unread_count');
    RETURN coalesce((
        SELECT i.unread FROM pgbell.inboxes i
        WHERE i.tenant = coalesce(asked ->> 'tenant', '') AND i.recipient = asked ->> 'recipient'
    ), 0);
END
$$;

-- The messages sent to a recipient, oldest first, with those of the caller's own transaction. It
-- runs the writer on what the tenant has waiting, reads the result, and rolls that work back.
CREATE OR REPLACE FUNCTION pgbell.sent(recipient text, options jsonb DEFAULT '{}')
RETURNS TABLE (id text, type text, data jsonb, key text, actor text, created_at timestamptz)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    asked jsonb := pgbell._checked('ask', jsonb_build_object('recipient', recipient), options);
    -- Variables would otherwise take the collation of the caller's column, which may ignore case.
    of_tenant text COLLATE "default" := coalesce(asked ->> 'tenant', '');
    of_recipient text COLLATE "default" := asked ->> 'recipient';
    has_written boolean := pg_current_xact_id_if_assigned() IS NOT NULL;
    held pgbell.messages[];
BEGIN
    PERFORM pgbell._check_caller('pgbell.sent');
    BEGIN
        IF current_setting('transaction_read_only') = 'off' THEN
            PERFORM pgbell._apply_all(of_tenant, of_recipient);
        END IF;
        held := pgbell._messages_of(of_tenant, of_recipient);
        RAISE SQLSTATE 'PB001';
    EXCEPTION
        WHEN SQLSTATE 'PB001' THEN
            NULL;
        -- Above READ COMMITTED, a running pgbell may have changed the same rows since the caller's
        -- snapshot. With no sends of its own to show, what is stored is a true answer.
        WHEN serialization_failure THEN
            IF has_written THEN
                RAISE;
            END IF;
            held := pgbell._messages_of(of_tenant, of_recipient);
    END;
    RETURN QUERY
    SELECT m.id::text, m.type COLLATE "default", m.data::jsonb, m.key COLLATE "default",
        m.actor COLLATE "default", m.created_at
    FROM unnest(held) m;
END
$$;

-- The stored messages that have reached a recipient, or are scheduled for them, oldest first.
CREATE OR REPLACE FUNCTION pgbell._messages_of(of_tenant text, of_recipient text)
RETURNS pgbell.messages[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    inbox bigint := (pgbell._inbox_ids(of_tenant, ARRAY[of_recipient]))[1];
BEGIN
    RETURN ARRAY(
        SELECT m FROM pgbell.messages m WHERE m.stamp = ANY (ARRAY(
            SELECT i.latest FROM pgbell.items i WHERE i.inbox_id = inbox
            UNION SELECT s.message FROM pgbell.shares s WHERE s.inbox_id = inbox
            UNION SELECT d.message FROM pgbell.deliveries d WHERE d.inbox_id = inbox
            UNION SELECT a.message FROM pgbell.schedules a WHERE a.tenant = of_tenant AND (
                of_recipient = ANY (a.named) OR of_recipient <> ALL (a.skip)
                    AND EXISTS (SELECT FROM pgbell._membership(inbox, a.topics, a.everyone)))))
          AND (m.ended IS NULL OR m.ended = 'resolved')
        ORDER BY m.stamp);
END
$$;
