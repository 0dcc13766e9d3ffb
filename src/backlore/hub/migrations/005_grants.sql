-- The server's role writes only through these functions, which run with their owners' rights.
REVOKE ALL ON FUNCTION hub.log_in, hub.contact, hub.heartbeat, hub.revoke, hub.ingest, hub.find,
    hub.tally FROM PUBLIC;
GRANT EXECUTE ON FUNCTION hub.log_in, hub.contact, hub.heartbeat, hub.revoke, hub.ingest, hub.find,
    hub.tally TO backlore_server;

-- A function's new owner must be able to create it.
GRANT CREATE ON SCHEMA hub TO backlore_writer, backlore_finder;
ALTER FUNCTION hub.log_in OWNER TO backlore_writer;
ALTER FUNCTION hub.contact OWNER TO backlore_writer;
ALTER FUNCTION hub.heartbeat OWNER TO backlore_writer;
ALTER FUNCTION hub.revoke OWNER TO backlore_writer;
ALTER FUNCTION hub.ingest OWNER TO backlore_writer;
ALTER FUNCTION hub.find OWNER TO backlore_finder;
ALTER FUNCTION hub.tally OWNER TO backlore_finder;
REVOKE CREATE ON SCHEMA hub FROM backlore_writer, backlore_finder;
