-- `find` and `tally` run as the one role that no policy filters, so that they can use the trigram
-- index. They test the owner themselves and give only ids; rows are read under the caller's policy.

-- A test for the caller's messages that pass the filters in `chosen`.
CREATE FUNCTION hub.passing(chosen jsonb) RETURNS text LANGUAGE sql STABLE RETURN concat_ws(' AND ',
    format('owner = %L::bigint AND shown', hub.caller()),
    format('(NOT inherited OR session = %L)', chosen ->> 'heir'),
    format('kind = ANY (%L::text[])', ARRAY(SELECT jsonb_array_elements_text(chosen -> 'kinds'))),
    'time >= ' || (chosen ->> 'since')::bigint,
    'time <= ' || (chosen ->> 'until')::bigint,
    CASE WHEN jsonb_typeof(chosen -> 'sessions') = 'array' THEN format(
        'session = ANY (%L::text[])', ARRAY(SELECT jsonb_array_elements_text(chosen -> 'sessions'))
    ) END
);

CREATE FUNCTION hub.matching(terms text[]) RETURNS text LANGUAGE sql STABLE RETURN (
    SELECT coalesce(string_agg(format(
        'folded LIKE %L', '%' || regexp_replace(hub.fold(term), '([%_\\])', '\\\1', 'g') || '%'
    ), ' AND '), 'true') FROM unnest(terms) AS term
);

-- The first `most` messages with all the terms.
CREATE FUNCTION hub.find(terms text[], chosen jsonb, recent boolean, most bigint)
RETURNS TABLE (id text, session text) LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET work_mem = '64MB' SET jit = off AS $$
DECLARE
    passing text := hub.passing(chosen);
    matching text := hub.matching(terms);
    direction text := CASE WHEN recent THEN 'DESC' ELSE 'ASC' END;
    ordering text := format('ORDER BY time %1$s, position %1$s, id %1$s, session %1$s', direction);
    stretch bigint := 1500;
    ids text[];
    sessions text[];
BEGIN
    -- The index is slow for common text and a scan in order is quick, so scan while that pays.
    LOOP
        EXECUTE format(
            'SELECT array_agg(id::text %2$s), array_agg(session::text %2$s) FROM (SELECT * FROM (
                SELECT id, session, time, position, folded FROM hub.messages
                WHERE %1$s %2$s LIMIT %3$s
            ) nearest WHERE %4$s LIMIT %5$s) hits',
            passing, ordering, stretch, matching, most
        ) INTO ids, sessions;
        IF cardinality(ids) = most THEN
            RETURN QUERY SELECT * FROM unnest(ids, sessions);
            RETURN;
        END IF;
        EXIT WHEN stretch > 1500 OR coalesce(cardinality(ids), 0) * 20 < most;
        stretch := 45000;
    END LOOP;
    RETURN QUERY EXECUTE format(
        'SELECT id::text, session::text FROM (
            SELECT id, session, time, position FROM hub.messages WHERE %s AND %s OFFSET 0
        ) hits %s LIMIT %s',
        passing, matching, ordering, most
    );
END $$;

-- For each session, how many of its messages have all the terms.
CREATE FUNCTION hub.tally(terms text[], chosen jsonb)
RETURNS TABLE (session text, matches bigint) LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET work_mem = '64MB' SET jit = off AS $$
BEGIN
    RETURN QUERY EXECUTE format(
        'SELECT session::text, count(*) FROM hub.messages WHERE %s AND %s GROUP BY session',
        hub.passing(chosen), hub.matching(terms)
    );
END $$;
