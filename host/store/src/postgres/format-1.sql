-- Words from users and models are bytea in UTF-8, since text cannot hold a NUL. Times are milliseconds since 1970.

CREATE TABLE folkmoot.format (version bigint NOT NULL);
INSERT INTO folkmoot.format VALUES (0);

CREATE TABLE folkmoot.runs (
    number        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id            text COLLATE "C" NOT NULL UNIQUE,
    -- A hash. Its runs follow each other in the order of their numbers. A run that is in none has one to itself.
    conversation  bytea NOT NULL,
    -- Raised by whoever takes the run. Appends from an older epoch are refused.
    epoch         bigint NOT NULL DEFAULT 1,
    -- The number of this epoch's latest append, so that one that is sent twice is stored once.
    batch         bigint NOT NULL DEFAULT -1,
    -- The token of the process that has it. That process is alive while it holds this advisory lock.
    -- It is 0 while the run is on Temporal.
    owner         bigint,
    -- The kind of its latest stop, or null while it is unfinished.
    stop          text,
    -- The rest repeats what its records say, to spare reading them.
    length        bigint NOT NULL DEFAULT 0,
    started       bigint NOT NULL,
    touched       bigint NOT NULL,
    team          bytea NOT NULL,
    task          bytea NOT NULL
) WITH (fillfactor = 70);

CREATE INDEX ON folkmoot.runs (conversation, number);
CREATE INDEX ON folkmoot.runs (number) WHERE stop IS NULL;

CREATE TABLE folkmoot.records (
    run   bigint NOT NULL REFERENCES folkmoot.runs ON DELETE CASCADE,
    -- The order written, from 0 with no gaps.
    seq   bigint NOT NULL,
    at    bigint NOT NULL,
    key   bytea NOT NULL,
    -- The record, as JSON.
    body  text NOT NULL,
    PRIMARY KEY (run, seq)
);

CREATE TABLE folkmoot.memories (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- A hash of the name and the user.
    scope    bytea NOT NULL,
    name     bytea NOT NULL,
    "user"   bytea,
    text     bytea NOT NULL,
    words    tsvector NOT NULL,
    at       bigint NOT NULL,
    -- The model that made the vector, which is little-endian floats of 32 bits.
    model    bytea,
    vector   bytea
);

CREATE UNIQUE INDEX ON folkmoot.memories (scope, sha256(text));

CREATE FUNCTION folkmoot.is_alive(owner bigint) RETURNS boolean LANGUAGE sql
    AS 'SELECT coalesce(owner = 0 OR NOT pg_try_advisory_xact_lock_shared(owner), false)';

CREATE FUNCTION folkmoot.unaccented(words text) RETURNS text LANGUAGE sql IMMUTABLE
    AS $$ SELECT regexp_replace(normalize(words, NFD), '[\u0300-\u036f]', '', 'g') $$;
