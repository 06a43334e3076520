-- The rules for a type's data, in the order of `nth`. Each is a JSON path that is true of a message
-- which breaks it. PL/pgSQL prepares its expressions anew in each transaction, but not a stored path.
--
-- Fields count from 1, so the rules for the data as a whole come first with negative numbers.
CREATE OR REPLACE FUNCTION pgbell._rules_of(type text, fields jsonb)
RETURNS TABLE (nth bigint, misfit text, problem text) LANGUAGE sql STABLE AS $$
    WITH declared AS (
        SELECT f.*, 'data.' || name AS place, '$.data.' || to_json(name) AS path
        FROM ROWS FROM (
            jsonb_to_recordset(fields) AS (name text, kind text, optional boolean, choices jsonb)
        ) WITH ORDINALITY f (name, kind, optional, choices, nth)
        UNION ALL VALUES (NULL, 'object', true, NULL::jsonb, -3, 'data', '$.data'))
    VALUES (-2, 'exists($.data.**{16}.type() ? (@ == "object" || @ == "array"))',
        'data: is nested too deeply; the limit is 16 levels'),
        (-1, 'exists($.data.**{1 to 16} ? (@.type() == "number" && @.abs() > 1.7976931348623157e308))',
        'data: every number must be between -1.797e308 and 1.797e308')
    UNION ALL
    SELECT nth, format('!(%s.type() != "null")', path), place || ': is required'
    FROM declared WHERE NOT optional
    UNION ALL
    SELECT nth, format('%1$s.type() != "null" && !(%1$s.type() == ' || CASE kind
            WHEN 'choice' THEN '"string" && exists(%1$s ? %3$s))'
            WHEN 'url' THEN '"string" && %1$s like_regex %4$s)'
            -- PHP writes an empty object as [].
            WHEN 'object' THEN '"object" || %1$s.size() == 0)'
            ELSE '"%2$s")' END,
            path, kind, pgbell._any_of(ARRAY(SELECT '@ == ' || jsonb_array_elements(choices)::text)),
            to_json(pgbell._url_pattern())),
        place || ': must be ' || CASE kind WHEN 'choice' THEN 'one of ' || choices::text
            WHEN 'url' THEN 'an http(s) URL, or a path that starts with one /'
            ELSE 'a JSON ' || kind END
    FROM declared
    UNION ALL
    SELECT nth, format('%1$s.type() == "string" && %1$s like_regex %2$s', path, to_json(text
        E'^[\u0001- \u0085\u00a0\u1680\u2000-\u200b\u2028\u2029\u202f\u205f\u3000\ufeff]*$')),
        place || ': must not be blank'
    FROM declared WHERE type = 'MESSAGE' AND name = 'message'
$$;

-- Joins conditions with OR. They are bracketed by the hundred, or thousands would exhaust the stack.
CREATE OR REPLACE FUNCTION pgbell._any_of(conditions text[])
RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT '((' || string_agg(hundred, ') || (') || '))' FROM (
        SELECT string_agg(condition, ' || ') AS hundred
        FROM unnest(conditions) WITH ORDINALITY c (condition, nth) GROUP BY nth / 100) hundreds
$$;

-- Gives each type one path for all its rules, so that right data passes in one test.
CREATE OR REPLACE FUNCTION pgbell._compile_rules()
RETURNS void LANGUAGE sql AS $$
    DELETE FROM pgbell.data_rules;
    INSERT INTO pgbell.data_rules
    SELECT t.name, pgbell._any_of(array_agg(r.misfit))::jsonpath
    FROM pgbell.types t, pgbell._rules_of(t.name, t.fields) r GROUP BY t.name;
$$;

-- The first rule that a message's data breaks. No value is quoted: these words end up in logs.
CREATE OR REPLACE FUNCTION pgbell._data_problem(body jsonb, fields jsonb)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN r.problem FROM pgbell._rules_of(body ->> 'type', fields) r
    WHERE body @@ r.misfit::jsonpath ORDER BY r.nth LIMIT 1;
END
$$;

-- Whether data is over 64 KiB as JSON.
CREATE OR REPLACE FUNCTION pgbell._is_too_large(data jsonb)
RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    written text;
    bytes integer;
BEGIN
    -- Numbers are written in full, 1e-16000 in 16,002 bytes, so this stops as soon as it knows.
    IF pg_column_size(data) >= 1000000 OR EXISTS (
        SELECT FROM (
            SELECT sum(octet_length(n::text)) OVER (ROWS UNBOUNDED PRECEDING) AS so_far
            FROM jsonb_path_query(data,
                'strict $.** ? (@ > 1e99 || @ < 1e-99 && (@ > -1e-99 || @ < -1e99))') n) numbers
        WHERE so_far > 65536)
    THEN
        RETURN true;
    END IF;
    written := data::text;
    bytes := octet_length(written);
    -- The spaces that PostgreSQL writes between values do not count against the sender.
    IF bytes BETWEEN 65537 AND 100000 THEN
        written := regexp_replace(
            replace(replace(written, E'\\\\', ''), E'\\"', ''), '"[^"]*"', '', 'g');
        bytes := bytes - (length(written) - length(replace(written, ' ', '')));
    END IF;
    RETURN bytes > 65536;
END
$$;
