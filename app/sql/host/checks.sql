-- A host function's arguments and options as one body. Raises if anything is wrong with it.
CREATE OR REPLACE FUNCTION pgbell._checked(
    kind text, arguments jsonb, options jsonb, misfit jsonpath DEFAULT NULL)
RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
    body jsonb := CASE WHEN options <> '{}' THEN pgbell._with_options(arguments, options)
        ELSE arguments END;
    fields jsonb;
    problem text;
BEGIN
    SELECT t.fields INTO fields FROM pgbell.types t WHERE t.name = pgbell._string(body -> 'type');
    problem := pgbell._problem(kind, body, fields, misfit);
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = problem;
    END IF;
    RETURN body;
END
$$;

CREATE OR REPLACE FUNCTION pgbell._with_options(arguments jsonb, options jsonb)
RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    repeated text;
BEGIN
    IF options IN ('[]', 'null') THEN
        RETURN arguments;
    ELSIF jsonb_typeof(options) <> 'object' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'options: must be a JSON object';
    END IF;
    SELECT name INTO repeated FROM jsonb_object_keys(arguments) name WHERE options ? name;
    IF FOUND THEN
        RAISE invalid_parameter_value
            USING MESSAGE = repeated || ': is an argument, so it cannot be among the options';
    END IF;
    RETURN options || arguments;
END
$$;

-- What is wrong with a command, in the words that both SQL and HTTP callers get.
CREATE OR REPLACE FUNCTION pgbell._problem(
    kind text, body jsonb, fields jsonb, misfit jsonpath DEFAULT NULL)
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE kind WHEN 'send' THEN pgbell._message_problem(body, fields, misfit)
        ELSE pgbell._command_problem(kind, body) END
$$;

-- What is wrong with a command other than a send.
CREATE OR REPLACE FUNCTION pgbell._command_problem(kind text, body jsonb)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce(
        CASE
            WHEN kind = 'profile' THEN pgbell._profile_problem(body)
            WHEN kind = 'tenant' THEN coalesce(
                pgbell._name_problem('id', body -> 'tenant', true),
                pgbell._tenant_problem(body -> 'settings'))
            WHEN kind IN ('subscribe', 'unsubscribe') THEN coalesce(
                pgbell._keys_problem(body, '{topic,recipients,tenant}'),
                pgbell._name_problem('topic', body -> 'topic', true),
                CASE WHEN nullif(body -> 'recipients', 'null') IS NULL
                    THEN 'recipients: is required' END,
                pgbell._list_problem('recipients', body -> 'recipients', 10000))
            WHEN kind IN ('retract', 'resolve') THEN coalesce(
                pgbell._keys_problem(body, CASE kind
                    WHEN 'resolve' THEN '{id,key,tenant,to}'::text[] ELSE '{id,key,tenant}' END),
                pgbell._name_problem('id', body -> 'id', false),
                pgbell._name_problem('key', body -> 'key', false),
                CASE WHEN num_nonnulls(body ->> 'id', body ->> 'key') <> 1
                    THEN 'key: give either a key or an id' END,
                pgbell._list_problem('to', body -> 'to', 10000))
            WHEN kind = 'erase' THEN coalesce(
                pgbell._keys_problem(body, '{id,tenant,authored}'),
                pgbell._name_problem('id', body -> 'id', true),
                pgbell._flag_problem('authored', body -> 'authored'))
            WHEN kind = 'erase_tenant' THEN pgbell._keys_problem(body, '{tenant}')
            WHEN kind = 'ask' THEN coalesce(
                pgbell._keys_problem(body, '{recipient,tenant}'),
                pgbell._name_problem('recipient', body -> 'recipient', true))
        END,
        pgbell._name_problem('tenant', body -> 'tenant', kind = 'erase_tenant'));
END
$$;

-- What is wrong with what the host says of a recipient.
CREATE OR REPLACE FUNCTION pgbell._profile_problem(body jsonb)
RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    fields CONSTANT text[] := pgbell._address_keys() || '{name,locale,timezone,appUrl}'::text[];
    field text;
    problem text := coalesce(
        pgbell._keys_problem(body, '{id,tenant}'::text[] || fields),
        pgbell._name_problem('id', body -> 'id', true));
BEGIN
    FOREACH field IN ARRAY fields LOOP
        IF jsonb_typeof(body -> field) NOT IN ('string', 'null') THEN
            problem := coalesce(problem, field || ': must be a string');
        -- Addresses have their own limits.
        ELSIF length(body ->> field) > 255 AND field <> ALL (pgbell._address_keys()) THEN
            problem := coalesce(problem, field || ': must be a string of at most 255 characters');
        END IF;
    END LOOP;
    RETURN coalesce(
        problem,
        pgbell._address_problem(body),
        CASE
            WHEN body ->> 'locale' !~ '^[A-Za-z]{2,3}([-_][A-Za-z0-9]{1,8})*$'
                THEN 'locale: must be a language tag, such as en or el-GR'
        END,
        pgbell._app_url_problem(body ->> 'appUrl'),
        pgbell._zone_problem('timezone', body ->> 'timezone'));
END
$$;
