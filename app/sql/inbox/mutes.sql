-- Mutes or unmutes, for one inbox, the key of one of its items.
CREATE OR REPLACE FUNCTION pgbell._set_muted(inbox bigint, of_item bigint, muted boolean)
RETURNS void LANGUAGE plpgsql SET lock_timeout = '200ms' AS $$
DECLARE
    subject record;
    stamps bigint[];
BEGIN
    SELECT m.tenant, m.key, m.stamp INTO subject FROM pgbell.messages m WHERE m.stamp = (
        SELECT i.latest FROM pgbell._item(inbox, of_item) i WHERE i.state <> 'dismissed');
    IF subject.key IS NULL THEN
        RETURN;
    ELSIF muted THEN
        INSERT INTO pgbell.mutes (inbox_id, key) VALUES (inbox, subject.key) ON CONFLICT DO NOTHING;
    ELSE
        DELETE FROM pgbell.mutes u WHERE u.inbox_id = inbox AND u.key = subject.key;
    END IF;
    IF NOT FOUND THEN
        RETURN;
    END IF;

    -- An item's `muted` is looked up on reading. Each item of the key gets a new version, so that
    -- streams tell of it. If the key has too many messages to go through, lists are loaded anew.
    stamps := ARRAY(
        SELECT m.stamp FROM pgbell.messages m WHERE m.key = subject.key AND m.tenant = subject.tenant
        ORDER BY m.closed, m.stamp LIMIT pgbell._step_size() + 1);
    IF cardinality(stamps) > pgbell._step_size() THEN
        PERFORM pgbell._reset_inboxes(ARRAY[inbox]);
        stamps := ARRAY[subject.stamp];
    END IF;
    PERFORM pgbell._write_items(ARRAY(
        SELECT pgbell._restated(i, i.state, i.read_at, i.state_at)
        FROM unnest(stamps) stamp, pgbell._holder(stamp, inbox) h, pgbell._item(inbox, h.item) i
        WHERE i.latest = stamp AND i.state <> 'dismissed'));
END
$$;

-- Whether anybody has muted a key, and a type gives way to that.
CREATE OR REPLACE FUNCTION pgbell._is_muted(of_type text, of_key text)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    -- Never null, with which an AND would go on to look at each recipient.
    RETURN (SELECT true FROM pgbell.mutes u WHERE u.key = of_key ORDER BY u.key, u.inbox_id LIMIT 1)
        IS TRUE AND NOT EXISTS (SELECT FROM pgbell.types t WHERE t.name = of_type AND t.mandatory);
END
$$;

CREATE OR REPLACE FUNCTION pgbell._has_muted(of_tenant text, of_recipient text, of_key text)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN true FROM pgbell.mutes u WHERE u.key = of_key AND u.inbox_id = (
        SELECT i.id FROM pgbell.inboxes i WHERE i.tenant = of_tenant AND i.recipient = of_recipient);
END
$$;

-- Records that messages were skipped on every channel, for inboxes that have muted their keys.
CREATE OR REPLACE FUNCTION pgbell._record_muted(stamps bigint[], inboxes bigint[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO pgbell.deliveries (message, inbox_id, channel, state, reason, finished_at)
    SELECT a.stamp, a.inbox, channel, 'skipped', 'muted', now()
    FROM unnest(stamps, inboxes) a (stamp, inbox), unnest(coalesce((
        SELECT t.channels FROM pgbell.types t
        WHERE t.name = (SELECT m.type FROM pgbell.messages m WHERE m.stamp = a.stamp)
    ), '{inbox}')) channel
    WHERE channel <> ALL (pgbell._channels('to_host'));
END
$$;
