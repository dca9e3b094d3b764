-- Whom it is for, and its session's id. `schema.rs` fills these in for the runs of format 1.
ALTER TABLE folkmoot.runs ADD COLUMN "user" bytea, ADD COLUMN session bytea;
-- Whether the run is a trial of an evaluation.
ALTER TABLE folkmoot.runs ADD COLUMN evaluation boolean NOT NULL DEFAULT false;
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

-- By its hash, since a user's id may be longer than an index allows.
CREATE INDEX ON folkmoot.runs (sha256("user"), number) WHERE "user" IS NOT NULL;
CREATE INDEX ON folkmoot.memories (sha256("user")) WHERE "user" IS NOT NULL;

-- English without its stop words, which include names such as Will and Don. `schema.rs` indexes
-- the memories of format 1 again with it.
CREATE TEXT SEARCH DICTIONARY folkmoot.stems (TEMPLATE = pg_catalog.snowball, LANGUAGE = english);
CREATE TEXT SEARCH CONFIGURATION folkmoot.english (COPY = pg_catalog.english);
ALTER TEXT SEARCH CONFIGURATION folkmoot.english
    ALTER MAPPING REPLACE pg_catalog.english_stem WITH folkmoot.stems;
