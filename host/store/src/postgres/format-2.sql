-- Whom it is for, and its session's id. `schema.rs` fills these in for the runs of format 1.
ALTER TABLE folkmoot.runs ADD COLUMN "user" bytea, ADD COLUMN session bytea;
-- Whether the run is a trial of an evaluation.
ALTER TABLE folkmoot.runs ADD COLUMN evaluation boolean NOT NULL DEFAULT false;
-- The id of a fork's source.
ALTER TABLE folkmoot.runs ADD COLUMN forked_from text COLLATE "C";
-- How many of a fork's first records are copies.
ALTER TABLE folkmoot.runs ADD COLUMN kept_entries bigint NOT NULL DEFAULT 0;

-- The replies that each run has paid for. This is a view, so that it adds nothing to the cost of a write.
CREATE VIEW folkmoot.model_calls AS
SELECT id, at, record ->> 'model' AS model, record #>> '{reply,usage}' AS usage
FROM folkmoot.runs, LATERAL (
    -- jsonb cannot hold a NUL. `OFFSET 0` keeps the cast from being repeated, or tried on other records.
    SELECT at, replace(body, E'\\u0000', E'\\u0020')::jsonb AS record
    FROM folkmoot.records
    WHERE run = number AND seq >= kept_entries AND starts_with(body, '{"type":"replied",')
    OFFSET 0
) AS replies
WHERE record ->> 'model' != 'hook';

-- By their hashes, since a name may be longer than an index allows.
CREATE INDEX ON folkmoot.runs (sha256("user"), number) WHERE "user" IS NOT NULL;
CREATE INDEX ON folkmoot.runs (sha256(session), number) WHERE session IS NOT NULL;
CREATE INDEX ON folkmoot.runs (sha256(team), number);
CREATE INDEX ON folkmoot.runs (forked_from) WHERE forked_from IS NOT NULL;
CREATE INDEX ON folkmoot.runs (stop, number) WHERE stop IS NOT NULL;
CREATE INDEX ON folkmoot.memories (sha256("user")) WHERE "user" IS NOT NULL;

-- English without its stop words, which include names such as Will and Don. `schema.rs` indexes
-- the memories of format 1 again with it.
CREATE TEXT SEARCH DICTIONARY folkmoot.stems (TEMPLATE = pg_catalog.snowball, LANGUAGE = english);
CREATE TEXT SEARCH CONFIGURATION folkmoot.english (COPY = pg_catalog.english);
ALTER TEXT SEARCH CONFIGURATION folkmoot.english
    ALTER MAPPING REPLACE pg_catalog.english_stem WITH folkmoot.stems;

-- The terms of each run as of its latest stop. `schema.rs` adds the runs of format 1.
CREATE TABLE folkmoot.run_words (
    run    bigint PRIMARY KEY REFERENCES folkmoot.runs ON DELETE CASCADE,
    terms  text[] COLLATE "C" NOT NULL
);
CREATE INDEX ON folkmoot.run_words USING gin (terms);

-- The users with whom each run is shared.
CREATE TABLE folkmoot.readers (
    run     bigint NOT NULL REFERENCES folkmoot.runs ON DELETE CASCADE,
    "user"  bytea NOT NULL
);
CREATE INDEX ON folkmoot.readers (run);
CREATE INDEX ON folkmoot.readers (sha256("user"));

CREATE TABLE folkmoot.keys (
    "user"   bytea PRIMARY KEY,
    hash     bytea NOT NULL UNIQUE,
    admin    boolean NOT NULL,
    -- As JSON.
    budget   text NOT NULL,
    created  bigint NOT NULL,
    revoked  boolean NOT NULL
);

-- What each user spent on their latest day, which is counted from 1970. It is the sum of several
-- rows, so that one user's runs do not all wait for the lock of one row.
CREATE TABLE folkmoot.spending (
    user_hash  bytea,
    shard      bigint,
    day        bigint NOT NULL,
    tokens     double precision NOT NULL,
    cost       double precision NOT NULL,
    PRIMARY KEY (user_hash, shard)
);

-- Each entry is JSON.
CREATE TABLE folkmoot.audit (number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, entry text NOT NULL);

-- What users have signed in to other services with.
CREATE TABLE folkmoot.credentials (name text PRIMARY KEY, value text NOT NULL);

-- Whether another process has asked to hear of the run's changes.
ALTER TABLE folkmoot.runs ADD followed boolean NOT NULL DEFAULT false;

-- Any role may listen and notify on a channel whose name it knows, so the name is a secret.
CREATE TABLE folkmoot.channel AS SELECT gen_random_uuid()::text AS name;

CREATE FUNCTION folkmoot.notify_followers() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_notify(name, OLD.id) FROM folkmoot.channel; RETURN NULL; END';

CREATE TRIGGER notify_followers AFTER UPDATE OR DELETE ON folkmoot.runs
    FOR EACH ROW WHEN (OLD.followed) EXECUTE FUNCTION folkmoot.notify_followers();
