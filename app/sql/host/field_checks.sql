-- Names a key of an object that is not among the known ones.
CREATE OR REPLACE FUNCTION pgbell._keys_problem(body jsonb, known text[])
RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF jsonb_typeof(body) IS DISTINCT FROM 'object' THEN
        RETURN 'body: must be a JSON object';
    ELSIF body - known = '{}' THEN
        RETURN NULL;
    END IF;
    RETURN format('%s: is not a known key; the keys are %s',
        (SELECT btrim(to_json(left(min(name), 80))::text, '"')
         FROM jsonb_object_keys(body - known) name),
        array_to_string(known, ', '));
END
$$;

-- What is wrong with a recipient, tenant, topic or key. Like every check, it answers with text
-- that starts with the field, or with null.
CREATE OR REPLACE FUNCTION pgbell._name_problem(field text, value jsonb, required boolean)
RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT field || CASE
        WHEN value IS NULL OR value = 'null' THEN CASE WHEN required THEN ': is required' END
        WHEN jsonb_typeof(value) <> 'string'
            AND NOT (jsonb_typeof(value) = 'number' AND value #>> '{}' ~ '^-?[0-9]+$')
            THEN ': must be a string or an integer'
        WHEN length(value #>> '{}') NOT BETWEEN 1 AND 255
            THEN ': must be 1 to 255 characters long'
    END
$$;

-- What is wrong with a list of names.
CREATE OR REPLACE FUNCTION pgbell._list_problem(field text, list jsonb, most integer)
RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    entry jsonb;
BEGIN
    IF jsonb_typeof(list) IS DISTINCT FROM 'array' OR jsonb_array_length(list) > most THEN
        RETURN CASE
            WHEN jsonb_typeof(list) = 'array' THEN format(
                '%s: holds %s entries, and the limit is %s',
                field, jsonb_array_length(list), most)
            WHEN list <> 'null' THEN field || ': must be a list' END;
    END IF;
    FOR i IN 0 .. jsonb_array_length(list) - 1 LOOP
        entry := list -> i;
        IF pgbell._name_problem('', entry, true) IS NOT NULL THEN
            RETURN pgbell._name_problem(format('%s[%s]', field, i), entry, true);
        END IF;
    END LOOP;
    RETURN NULL;
END
$$;

-- What is wrong with an optional boolean.
CREATE OR REPLACE FUNCTION pgbell._flag_problem(field text, value jsonb)
RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN jsonb_typeof(value) NOT IN ('boolean', 'null')
        THEN field || ': must be true or false' END
$$;

-- What is wrong with an optional time. The zone is required, so no setting changes its meaning.
CREATE OR REPLACE FUNCTION pgbell._time_problem(field text, given jsonb)
RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    problem CONSTANT text :=
        field || ': must be an RFC 3339 time with a zone, such as 2030-01-31T09:00:00Z';
    value text := coalesce(pgbell._string(given), '');
BEGIN
    IF given IS NULL OR given = 'null' THEN
        RETURN NULL;
    ELSIF value !~* E'^\\d{4}-\\d\\d-\\d\\d[T ]\\d\\d:\\d\\d:\\d\\d(\\.\\d+)?(Z|[+-]\\d\\d(:?\\d\\d)?)$'
    THEN
        RETURN problem;
    END IF;
    BEGIN
        RETURN CASE WHEN value::timestamptz >= '9999-01-01T00:00:00Z'
            THEN field || ': must be before the year 9999' END;
    EXCEPTION WHEN data_exception THEN
        RETURN problem;
    END;
END
$$;

-- What a link must match: http(s), or a path on the host. Browsers read a backslash as a slash and
-- drop white space and controls, which could turn a path into another site.
CREATE OR REPLACE FUNCTION pgbell._url_pattern()
RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT '(?i)^(?=https?://[^/?#]|/(?!/))'
        || E'[^\\\\\u0001- \u007f-\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$'
$$;

-- The text of a JSON string, and null for any other value. Unchecked input is read through this,
-- since a list of numbers such as 1e-16000 can take gigabytes when written out.
CREATE OR REPLACE FUNCTION pgbell._string(value jsonb)
RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN jsonb_typeof(value) = 'string' THEN value #>> '{}' END
$$;
