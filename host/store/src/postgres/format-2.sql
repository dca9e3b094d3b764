-- Whom it is for. `schema.rs` fills this in for the runs of format 1.
ALTER TABLE folkmoot.runs ADD COLUMN "user" bytea;

-- By its hash, since a user's id may be longer than an index allows.
CREATE INDEX ON folkmoot.runs (sha256("user"), number) WHERE "user" IS NOT NULL;
CREATE INDEX ON folkmoot.memories (sha256("user")) WHERE "user" IS NOT NULL;

-- English without its stop words, which include names such as Will and Don. `schema.rs` indexes
-- the memories of format 1 again with it.
CREATE TEXT SEARCH DICTIONARY folkmoot.stems (TEMPLATE = pg_catalog.snowball, LANGUAGE = english);
CREATE TEXT SEARCH CONFIGURATION folkmoot.english (COPY = pg_catalog.english);
ALTER TEXT SEARCH CONFIGURATION folkmoot.english
    ALTER MAPPING REPLACE pg_catalog.english_stem WITH folkmoot.stems;
