-- Sends a message when the caller's transaction commits, and returns its id.
CREATE OR REPLACE FUNCTION pgbell.notify(
    type text, recipients text[], data jsonb DEFAULT '{}', options jsonb DEFAULT '{}')
RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    arguments jsonb := jsonb_build_object(
        'type', type, 'to', coalesce(recipients, '{}'), 'data', data);
    body jsonb := options || arguments;
    misfit jsonpath;
BEGIN
    -- The check begins with the same test, but calling it would add a twelfth to every send.
    IF has_function_privilege('public', 'pgbell.notify'::regproc, 'EXECUTE') THEN
        PERFORM pgbell._check_caller('pgbell.notify');
    END IF;
    SELECT r.misfit INTO misfit FROM pgbell.data_rules r WHERE r.name = type COLLATE "C";
    IF pgbell._is_plain(body, options, misfit) IS NOT TRUE THEN
        body := pgbell._checked('send', arguments, options, misfit);
    END IF;
    RETURN pgbell._log('send', body);
END
$$;

-- Sets the given keys of a recipient's profile. A null clears one.
CREATE OR REPLACE FUNCTION pgbell.set_recipient(id text, profile jsonb, options jsonb DEFAULT '{}')
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pgbell._check_caller('pgbell.set_recipient');
    IF jsonb_typeof(profile) IS DISTINCT FROM 'object' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'profile: must be a JSON object';
    END IF;
    PERFORM pgbell._append('profile', profile || jsonb_build_object('id', id), options);
END
$$;

-- Sets the given keys of a tenant's brand and default preferences. A null clears one.
CREATE OR REPLACE FUNCTION pgbell.set_tenant(tenant text, settings jsonb)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pgbell._check_caller('pgbell.set_tenant');
    PERFORM pgbell._append(
        'tenant', jsonb_build_object('tenant', tenant, 'settings', settings), '{}');
END
$$;

-- Adds recipients to a topic.
CREATE OR REPLACE FUNCTION pgbell.subscribe(
    topic text, recipients text[], options jsonb DEFAULT '{}')
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pgbell._check_caller('pgbell.subscribe');
    PERFORM pgbell._append('subscribe',
        jsonb_build_object('topic', topic, 'recipients', coalesce(recipients, '{}')), options);
END
$$;

-- Takes recipients out of a topic.
CREATE OR REPLACE FUNCTION pgbell.unsubscribe(
    topic text, recipients text[], options jsonb DEFAULT '{}')
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pgbell._check_caller('pgbell.unsubscribe');
    PERFORM pgbell._append('unsubscribe',
        jsonb_build_object('topic', topic, 'recipients', coalesce(recipients, '{}')), options);
END
$$;

-- Removes a subject for everyone. The subject is a key, or the id that `notify` returned.
CREATE OR REPLACE FUNCTION pgbell.retract(subject text, options jsonb DEFAULT '{}')
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pgbell._check_caller('pgbell.retract');
    PERFORM pgbell._append('retract', pgbell._subject(subject), options);
END
$$;

-- Marks a subject read for everyone, or for the readers in the option `to`.
CREATE OR REPLACE FUNCTION pgbell.resolve(subject text, options jsonb DEFAULT '{}')
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pgbell._check_caller('pgbell.resolve');
    PERFORM pgbell._append('resolve', pgbell._subject(subject), options);
END
$$;

-- Removes all that is held about a recipient.
CREATE OR REPLACE FUNCTION pgbell.erase(recipient text, options jsonb DEFAULT '{}')
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pgbell._check_caller('pgbell.erase');
    PERFORM pgbell._append('erase', jsonb_build_object('id', recipient), options);
END
$$;

-- Removes all that is held for a tenant.
CREATE OR REPLACE FUNCTION pgbell.erase_tenant(tenant text, options jsonb DEFAULT '{}')
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pgbell._check_caller('pgbell.erase_tenant');
    PERFORM pgbell._append('erase_tenant', jsonb_build_object('tenant', tenant), options);
END
$$;

-- The subject argument of `retract` and `resolve` as the keys of a body. Drivers pass ids and keys
-- alike as text, so it is taken as a key, and a key also matches the message with that id.
CREATE OR REPLACE FUNCTION pgbell._subject(subject text)
RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_strip_nulls(jsonb_build_object('key', subject))
$$;

-- All that a host's write does in the host's transaction: check it, and put it in the log.
CREATE OR REPLACE FUNCTION pgbell._append(kind text, arguments jsonb, options jsonb)
RETURNS uuid LANGUAGE sql AS $$
    SELECT pgbell._log(kind, pgbell._checked(kind, arguments, options))
$$;

-- Adds one row that no other transaction can want. PL/pgSQL prepares an expression's every branch
-- once in each transaction, so on a send's path what is rare has a statement or function of its own.
CREATE OR REPLACE FUNCTION pgbell._log(kind text, checked jsonb)
RETURNS uuid LANGUAGE plpgsql AS $$
DECLARE
    message uuid := pgbell._message_id(kind, checked);
BEGIN
    -- The stamp is taken inside the INSERT, and so under its lock, which `_raise_floor` looks for.
    INSERT INTO pgbell.commands (stamp, kind, tenant, id, body)
    VALUES (nextval('pgbell.stamps'), kind, coalesce(checked ->> 'tenant', ''), message, checked);

    -- The writer holds this lock while it sleeps. If the host gets it, the writer is awake and
    -- stays so until this transaction ends. If not, a NOTIFY wakes it, unless the host's
    -- lock_timeout is so short that waiting for NOTIFY's lock could fail its COMMIT.
    IF NOT pg_try_advisory_xact_lock_shared(x'70676265'::integer, 1) THEN
        PERFORM pgbell._announce('writer')
        WHERE current_setting('lock_timeout') NOT SIMILAR TO '[0-9]{1,3}ms';
    END IF;
    RETURN message;
END
$$;

-- A message's id comes from its idempotency key, so that no look-up is needed. Otherwise it is the
-- time, which keeps its index compact and stays new after a restore, and a stamp.
CREATE OR REPLACE FUNCTION pgbell._message_id(kind text, body jsonb)
RETURNS uuid LANGUAGE sql AS $$
    SELECT CASE
        WHEN body ->> 'idempotencyKey' IS NOT NULL THEN pgbell._keyed_id(body)
        WHEN kind = 'send' THEN encode(
            timestamptz_send(clock_timestamp()) || int8send(nextval('pgbell.stamps')), 'hex')::uuid
    END
$$;

-- Apart, so that a send with no key does not prepare the hashing.
CREATE OR REPLACE FUNCTION pgbell._keyed_id(body jsonb)
RETURNS uuid LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN pgbell._hash_uuid('message', body ->> 'tenant', body ->> 'idempotencyKey');
END
$$;
