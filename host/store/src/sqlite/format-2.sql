-- These repeat what a run's first records say, so that a list need not read them.
ALTER TABLE runs ADD COLUMN team TEXT NOT NULL DEFAULT '?';
ALTER TABLE runs ADD COLUMN user TEXT;
-- The first 500 characters, followed by an ellipsis if there are more.
ALTER TABLE runs ADD COLUMN task TEXT NOT NULL DEFAULT '?';
-- The session's id as its user gave it.
ALTER TABLE runs ADD COLUMN session TEXT;
-- Whether the run is a trial of an evaluation.
ALTER TABLE runs ADD COLUMN evaluation INTEGER NOT NULL DEFAULT 0;
-- The id of a fork's source.
ALTER TABLE runs ADD COLUMN forked_from TEXT;
-- How many of a fork's first records are copies.
ALTER TABLE runs ADD COLUMN kept_entries INTEGER NOT NULL DEFAULT 0;

-- A damaged run keeps the defaults.
UPDATE runs SET team = coalesce(body ->> 'team', '?'), user = body ->> 'user', session = body ->> 'session'
FROM records WHERE run = number AND seq = 0 AND json_valid(body);

UPDATE runs SET task = coalesce((
    SELECT iif(length(whole) > 500, substr(whole, 1, 500) || '…', whole)
    FROM (
        SELECT coalesce(body ->> '$.content.text', body ->> 'content') AS whole
        FROM records WHERE run = runs.number AND seq = 1 AND json_valid(body)
    )
), '?');

CREATE INDEX users_runs ON runs (user) WHERE user IS NOT NULL;
CREATE INDEX sessions_runs ON runs (session) WHERE session IS NOT NULL;
CREATE INDEX forks ON runs (forked_from) WHERE forked_from IS NOT NULL;
CREATE INDEX teams_runs ON runs (team);
CREATE INDEX stops ON runs (stop);
CREATE INDEX users_memories ON memories (user) WHERE user IS NOT NULL;

-- Runs that are gone from `runs`, and whose records are still to be erased.
CREATE TABLE deleted_runs (number INTEGER PRIMARY KEY) STRICT;

-- The replies that each run has paid for. This is a view, so that it adds nothing to the cost of a write.
CREATE VIEW model_calls AS
SELECT id, at, body ->> 'model' AS model, body -> '$.reply.usage' AS usage
FROM runs JOIN records ON run = number AND seq >= kept_entries
WHERE CASE WHEN body GLOB '{"type":"replied",*' AND json_valid(body) THEN body ->> 'model' != 'hook' END;

-- The terms of each run as of its latest stop, under its number. `schema.rs` adds the runs of format 1.
CREATE VIRTUAL TABLE run_words USING fts5 (terms, tokenize = 'ascii', detail = none, columnsize = 0);
INSERT INTO run_words (run_words, rank) VALUES ('secure-delete', 1);

-- The users with whom each run is shared.
CREATE TABLE readers (run INTEGER NOT NULL, user TEXT NOT NULL, PRIMARY KEY (run, user)) STRICT, WITHOUT ROWID;
CREATE INDEX shared_runs ON readers (user);

CREATE TABLE keys (
    user     TEXT PRIMARY KEY,
    hash     BLOB NOT NULL UNIQUE,
    admin    INTEGER NOT NULL,
    -- As JSON.
    budget   TEXT NOT NULL,
    created  INTEGER NOT NULL,
    revoked  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- What each user spent on their latest day, which is counted from 1970.
CREATE TABLE spending (
    user    TEXT PRIMARY KEY,
    day     INTEGER NOT NULL,
    tokens  REAL NOT NULL,
    cost    REAL NOT NULL
) STRICT, WITHOUT ROWID;

-- Each entry is JSON.
CREATE TABLE audit (number INTEGER PRIMARY KEY, entry TEXT NOT NULL) STRICT;

-- What users have signed in to other services with.
CREATE TABLE credentials (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;
