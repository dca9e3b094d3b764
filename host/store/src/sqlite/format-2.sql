-- These repeat what a run's first records say, so that a list need not read them.
ALTER TABLE runs ADD COLUMN team TEXT NOT NULL DEFAULT '?';
ALTER TABLE runs ADD COLUMN user TEXT;
-- The first 500 characters, followed by an ellipsis if there are more.
ALTER TABLE runs ADD COLUMN task TEXT NOT NULL DEFAULT '?';
-- The session's id as its user gave it.
ALTER TABLE runs ADD COLUMN session TEXT;
-- Whether the run is a trial of an evaluation.
ALTER TABLE runs ADD COLUMN evaluation INTEGER NOT NULL DEFAULT 0;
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
CREATE INDEX users_memories ON memories (user) WHERE user IS NOT NULL;

-- Runs that are gone from `runs`, and whose records are still to be erased.
CREATE TABLE deleted_runs (number INTEGER PRIMARY KEY) STRICT;

-- The replies that each run has paid for. This is a view, so that it adds nothing to the cost of a write.
CREATE VIEW model_calls AS
SELECT id, at, body ->> 'model' AS model, body -> '$.reply.usage' AS usage
FROM runs JOIN records ON run = number AND seq >= kept_entries
WHERE CASE WHEN body GLOB '{"type":"replied",*' AND json_valid(body) THEN body ->> 'model' != 'hook' END;
