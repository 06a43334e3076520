-- What is wrong with a message. `fields` are its type's, and null when the type is unknown. Without
-- the type's `misfit`, its rules are tried one by one.
CREATE OR REPLACE FUNCTION pgbell._message_problem(body jsonb, fields jsonb, misfit jsonpath)
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce(
        CASE WHEN jsonb_typeof(body) <> 'object' OR body - '{type,to,data}'::text[] <> '{}'
            THEN pgbell._options_problem(body) END,
        CASE WHEN fields IS NULL OR body #> '{to,0}' IS NULL
            THEN pgbell._missing_problem(body, fields) END,
        pgbell._list_problem('to', body -> 'to', 10000),
        CASE WHEN pg_column_size(body -> 'data') >= 1000000 THEN NULL
            WHEN body @@ misfit IS NOT FALSE THEN pgbell._data_problem(body, fields) END,
        -- Small data has too few numbers to do harm, and is simply written out.
        CASE WHEN (pg_column_size(body -> 'data') > 8000 OR octet_length(body ->> 'data') > 65536)
            AND pgbell._is_too_large(body -> 'data')
            THEN 'data: is too large; the limit is 64 KiB (65536 bytes)' END)
$$;

-- Whether a host's send is of the common kind, in which `_message_problem` could find nothing: a
-- few names that are strings, and small data that fits. Names that take under 256 bytes together
-- cannot be too long. This saves a third of a call, and refuses nothing itself.
CREATE OR REPLACE FUNCTION pgbell._is_plain(body jsonb, options jsonb, misfit jsonpath)
RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT (options = '{}' OR pgbell._are_plain_options(options))
        AND pg_column_size(body) <= 8000 AND pg_column_size(body -> 'to') < 256
        AND NOT body @? 'strict $.to[*] ? (@.type() != "string" || @ == "")'
        AND body @@ misfit IS FALSE AND octet_length(body ->> 'data') <= 65536
$$;

CREATE OR REPLACE FUNCTION pgbell._are_plain_options(options jsonb)
RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    -- With the ||, a value from a host's table is measured whole, and not as it was compressed.
    RETURN jsonb_typeof(options) = 'object'
        AND options - '{tenant,actor,key,idempotencyKey}'::text[] = '{}'
        AND pg_column_size(options || '{}') < 256
        AND NOT options @? 'strict $.* ? (@.type() != "string" || @ == "")';
END
$$;

-- Whether a message lacks a known type or an audience.
CREATE OR REPLACE FUNCTION pgbell._missing_problem(body jsonb, fields jsonb)
RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN CASE
        WHEN jsonb_typeof(body -> 'type') IS DISTINCT FROM 'string'
            THEN 'type: is required, as a string'
        WHEN fields IS NULL THEN format(
            'type: %s is not in the catalogue; add it and run `pgbell types load`',
            to_json(left(body ->> 'type', 80)))
        WHEN coalesce(nullif(body -> 'to', 'null'), nullif(body -> 'topics', 'null'),
                nullif(body -> 'everyone', 'null')) IS NULL
            THEN 'to: is required, unless there are topics or everyone'
    END;
END
$$;

-- What is wrong with the keys of a message other than `type`, `to` and `data`.
CREATE OR REPLACE FUNCTION pgbell._options_problem(body jsonb)
RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    field text;
    problem text := pgbell._keys_problem(body, '{type,to,data,tenant,idempotencyKey,topics,
        everyone,except,actor,key,sendAt,expiresAt}');
BEGIN
    FOREACH field IN ARRAY '{tenant,idempotencyKey,actor,key}'::text[] LOOP
        problem := coalesce(problem, pgbell._name_problem(field, body -> field, false));
    END LOOP;
    IF problem IS NOT NULL OR NOT body ?| '{topics,except,everyone,sendAt,expiresAt}' THEN
        RETURN problem;
    END IF;
    RETURN coalesce(
        pgbell._list_problem('topics', body -> 'topics', 100),
        pgbell._list_problem('except', body -> 'except', 10000),
        pgbell._flag_problem('everyone', body -> 'everyone'),
        pgbell._time_problem('sendAt', body -> 'sendAt'),
        pgbell._time_problem('expiresAt', body -> 'expiresAt'),
        CASE WHEN (body ->> 'expiresAt')::timestamptz <= (body ->> 'sendAt')::timestamptz
            THEN 'expiresAt: must be after sendAt' END);
END
$$;
