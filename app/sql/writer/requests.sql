-- The HTTP routes' way in. `requests` is a JSON list of objects, each with a list of bodies under
-- the key `list`. A request with a bad body is refused whole; the others are applied together, after
-- what their tenants had waiting below the stamp `arrived`. What one step cannot apply goes in the
-- log. The answer is `app.store.writing.Result`.
--
-- Errors are returned and not raised, since PostgreSQL logs a failed statement with its data.
CREATE OR REPLACE FUNCTION pgbell._submit(kind text, list text, requests text, arrived bigint)
RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    parsed jsonb;
    bodies jsonb;
    body jsonb;
    looked_up text;
    fields jsonb;
    misfit jsonpath;
    problem text;
    problems json[] := '{}';
    accepted jsonb[] := '{}';
    before integer;
    tenants text[] := '{}';
    keyed boolean := false;
    backlog integer;
    c pgbell.command;
    commands pgbell.command[] := '{}';
    ids uuid[] := '{}';
    clash bigint;
    matched integer;
    unapplied pgbell.command[];
    unfinished json;
BEGIN
    parsed := requests;
    FOR nth IN 0 .. jsonb_array_length(parsed) - 1 LOOP
        bodies := parsed -> nth -> list;
        before := cardinality(accepted);
        FOR index IN 0 .. jsonb_array_length(bodies) - 1 LOOP
            body := bodies -> index;
            IF pgbell._string(body -> 'type') IS DISTINCT FROM looked_up THEN
                looked_up := pgbell._string(body -> 'type');
                SELECT t.fields, (SELECT r.misfit FROM pgbell.data_rules r WHERE r.name = t.name)
                INTO fields, misfit FROM pgbell.types t WHERE t.name = looked_up;
            END IF;
            problem := pgbell._problem(kind, body, fields, misfit);
            IF problem IS NOT NULL THEN
                problems := problems
                    || json_build_object('request', nth, 'index', index, 'problem', problem);
                accepted := accepted[:before];
                EXIT;
            END IF;
            accepted := array_append(accepted, body);
            keyed := keyed OR body ? 'idempotencyKey';
            IF coalesce(body ->> 'tenant', '') <> ALL (tenants) THEN
                tenants := tenants || coalesce(body ->> 'tenant', '');
            END IF;
        END LOOP;
    END LOOP;
    IF accepted = '{}' THEN
        RETURN json_build_object('problems', problems);
    END IF;

    -- A small backlog shares this commit. A large one is the background's, where tenants take turns.
    arrived := coalesce(arrived, nextval('pgbell.stamps'));
    backlog := pgbell._backlog(tenants, arrived, 201);
    IF backlog <= 200 THEN
        LOCK TABLE pgbell.writer_lock IN EXCLUSIVE MODE;
    END IF;
    IF backlog BETWEEN 1 AND 200 THEN
        PERFORM pgbell._apply_waiting(tenants);
        backlog := pgbell._backlog(tenants, arrived, 1);
    END IF;
    -- The stamps are taken under the writer's lock, so the log's floor cannot pass them.
    FOREACH body IN ARRAY CASE WHEN backlog = 0 THEN accepted ELSE '{}' END LOOP
        c := pgbell._command(kind, body);
        commands := commands || c;
        ids := ids || c.id;
    END LOOP;
    IF backlog > 0 OR kind IN ('retract', 'resolve') AND pgbell._must_wait(c) THEN
        RETURN json_build_object('arrived', arrived, 'behind', tenants);
    END IF;

    IF keyed THEN
        SELECT min(k.ordinality) - 1 INTO clash FROM (
            SELECT n.ordinality, n.id, fingerprint,
                first_value(fingerprint) OVER (PARTITION BY n.id ORDER BY n.ordinality) AS first
            FROM unnest(commands) WITH ORDINALITY n, pgbell._fingerprint(n.body) fingerprint
            WHERE n.body ->> 'idempotencyKey' IS NOT NULL) k
        WHERE k.fingerprint <> coalesce(
            (SELECT m.fingerprint FROM pgbell.messages m WHERE m.id = k.id), k.first);
        IF clash IS NOT NULL THEN
            RETURN json_build_object('clash', clash);
        END IF;
    ELSIF kind IN ('retract', 'resolve') THEN
        matched := count(*) FROM pgbell._matching(kind, c.tenant, c.body, 0, NULL);
    END IF;

    unapplied := pgbell._apply(commands);
    IF unapplied <> '{}' THEN
        INSERT INTO pgbell.commands (stamp, kind, tenant, id, body, called_at)
        SELECT * FROM unnest(unapplied);
        PERFORM pgbell._announce('writer');
    END IF;
    IF unapplied <> '{}' OR kind IN ('retract', 'resolve', 'erase') THEN
        SELECT json_agg(json_build_object('index', n.ordinality - 1, 'stamp', n.stamp))
        INTO unfinished FROM unnest(commands) WITH ORDINALITY n
        WHERE pgbell._progress(ARRAY[n.stamp]) <> 'done';
    END IF;
    RETURN json_build_object(
        'problems', problems, 'ids', ids, 'matched', matched, 'unfinished', unfinished);
EXCEPTION WHEN OTHERS OR query_canceled THEN
    RETURN json_build_object('failure', SQLSTATE);
END
$$;

-- A checked body as a stamped command.
CREATE OR REPLACE FUNCTION pgbell._command(kind text, body jsonb)
RETURNS pgbell.command LANGUAGE sql AS $$
    SELECT ROW(nextval('pgbell.stamps'), kind, coalesce(body ->> 'tenant', ''),
        pgbell._message_id(kind, body), body, clock_timestamp())::pgbell.command
$$;

-- Whether some commands, with their jobs, are `done` or `waiting`, or one is `set aside`. A
-- fan-out is not waited for.
CREATE OR REPLACE FUNCTION pgbell._progress(stamps bigint[])
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE bool_or(error IS NOT NULL) WHEN true THEN 'set aside' WHEN false THEN 'waiting'
        ELSE 'done' END
    FROM (
        SELECT NULL AS error FROM pgbell.commands c WHERE c.stamp = ANY (stamps)
        UNION ALL SELECT c.error FROM pgbell.failed_commands c WHERE c.stamp = ANY (stamps)
        UNION ALL SELECT j.error FROM pgbell.jobs j WHERE j.command = ANY (stamps)) unfinished;
END
$$;

-- For a host that asks about one recipient: applies the long work that has yet to come to their
-- inbox, and says whether that was all.
CREATE OR REPLACE FUNCTION pgbell._catch_up_recipient(of_tenant text, of_recipient text)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pgbell.jobs j WHERE j.tenant = of_tenant AND j.error IS NULL) THEN
        RETURN true;
    END IF;
    LOCK TABLE pgbell.writer_lock IN EXCLUSIVE MODE;
    RETURN pgbell._catch_up(pgbell._inbox_ids(of_tenant, ARRAY[of_recipient]));
END
$$;

-- A stamp above that of every command which has been called so far.
CREATE OR REPLACE FUNCTION pgbell._next_stamp()
RETURNS bigint LANGUAGE sql AS $$
    SELECT nextval('pgbell.stamps')
$$;
