-- A send that was called before a retract or an erase does not undo it by being applied afterwards.
-- Those commands leave a marker for this check, and one more that says only that the tenant has any.
CREATE OR REPLACE FUNCTION pgbell._leave_markers(c pgbell.command)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF c.kind = 'retract' THEN
        PERFORM pgbell._mark(c, 'key', c.body ->> 'key'),
            pgbell._mark(c, 'id', pgbell._as_id(coalesce(c.body ->> 'id', c.body ->> 'key'))::text);
    ELSIF c.kind = 'erase' THEN
        PERFORM pgbell._mark(c, 'recipient', c.body ->> 'id'), pgbell._mark(
            c, 'author', CASE WHEN c.body @> '{"authored": true}' THEN c.body ->> 'id' END);
    ELSIF c.kind = 'erase_tenant' THEN
        PERFORM pgbell._mark(c, 'tenant', c.tenant);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION pgbell._mark(c pgbell.command, what text, name text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO pgbell.markers AS m SELECT subject, c.stamp FROM unnest(ARRAY[
        pgbell._hash_uuid(what, c.tenant, name), pgbell._hash_uuid('any', c.tenant, '')]) subject
    WHERE name IS NOT NULL
    ON CONFLICT (subject) DO UPDATE SET stamp = greatest(m.stamp, excluded.stamp);
END
$$;

-- Whether a command that was called after this one has left such a marker.
CREATE OR REPLACE FUNCTION pgbell._is_marked(c pgbell.command, what text, name text)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN name IS NOT NULL AND coalesce(c.stamp < (
        SELECT m.stamp FROM pgbell.markers m
        WHERE m.subject = pgbell._hash_uuid(what, c.tenant, name)), false);
END
$$;

-- Rewrites the sends of a batch that such a command covers, or that their own transaction goes on
-- to retract. A send that is `retracted` keeps only its id, and a `dropped` one nothing.
CREATE OR REPLACE FUNCTION pgbell._check_late_sends(commands pgbell.command[])
RETURNS pgbell.command[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    newest_marker bigint := (SELECT max(m.stamp) FROM pgbell.markers m);
    retracted bigint[] := '{}';
    checked pgbell.command[] := '{}';
    c pgbell.command;
    list text;
    had_names boolean;
BEGIN
    IF EXISTS (SELECT FROM pgbell.commands r WHERE r.kind = 'retract') THEN
        retracted := ARRAY(
            SELECT s.stamp FROM unnest(commands) s, unnest(ARRAY[s.id::text, s.body ->> 'key']) name
            WHERE s.kind = 'send' AND (
                -- Spelled as in `commands_retracting`. The `+ 0` keeps it off the index of stamps.
                SELECT true FROM pgbell.commands r
                WHERE r.kind = 'retract' AND r.stamp + 0 > s.stamp
                  AND r.xid = (SELECT own.xid FROM pgbell.commands own WHERE own.stamp = s.stamp)
                  AND lower(coalesce(r.body ->> 'id', r.body ->> 'key') COLLATE "C")
                      = lower(name COLLATE "C")
                  AND r.tenant = s.tenant
                  AND (name = s.id::text OR r.body ->> 'key' = s.body ->> 'key')
                LIMIT 1));
    END IF;
    IF retracted = '{}' AND (
        SELECT min(s.stamp) < newest_marker FROM unnest(commands) s) IS NOT TRUE
    THEN
        RETURN commands;
    END IF;

    FOREACH c IN ARRAY commands LOOP
        IF c.kind = 'send' AND c.stamp < newest_marker AND pgbell._is_marked(c, 'any', '') THEN
            -- A repeat is judged by what was sent, not by what is left of it.
            c.body := jsonb_build_object('fingerprint', pgbell._fingerprint(c.body)) || c.body;
            had_names := pgbell._named(c.body) <> '{}';
            FOREACH list IN ARRAY '{to,except}'::text[] LOOP
                CONTINUE WHEN c.body ->> list IS NULL;
                c.body := jsonb_set(c.body, ARRAY[list], to_jsonb(ARRAY(
                    SELECT name FROM unnest(pgbell._names(c.body -> list)) name
                    WHERE NOT pgbell._is_marked(c, 'recipient', name))));
            END LOOP;
            IF pgbell._is_marked(c, 'tenant', c.tenant) THEN
                c.kind := 'dropped';
            ELSIF pgbell._is_marked(c, 'id', c.id::text)
                OR pgbell._is_marked(c, 'key', c.body ->> 'key')
                OR pgbell._is_marked(c, 'author', c.body ->> 'actor')
                -- A message for erased recipients alone is about them.
                OR had_names AND pgbell._named(c.body) = '{}' AND c.body #> '{topics,0}' IS NULL
                    AND NOT c.body @> '{"everyone": true}'
            THEN
                retracted := retracted || c.stamp;
            ELSIF pgbell._is_marked(c, 'recipient', c.body ->> 'actor') THEN
                c.body := c.body - 'actor';
            END IF;
        END IF;
        IF c.stamp = ANY (retracted) THEN
            c.body := c.body || '{"retracted": true}';
        END IF;
        checked := checked || c;
    END LOOP;
    RETURN checked;
END
$$;
