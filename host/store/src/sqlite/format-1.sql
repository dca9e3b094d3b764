CREATE TABLE runs (
    -- Never used again, so that a stale owner of a deleted run cannot touch a new one.
    number        INTEGER PRIMARY KEY AUTOINCREMENT,
    id            TEXT NOT NULL UNIQUE,
    -- The runs of one conversation follow each other in the order of their numbers.
    conversation  TEXT,
    -- Raised by whoever takes the run. Appends from an older epoch are refused.
    epoch         INTEGER NOT NULL,
    -- The token of the process that has it. That process is alive while its lock file is locked.
    -- It is 'workers' while the run is on Temporal.
    owner         TEXT,
    -- The kind of its latest stop, or null while it is unfinished.
    stop          TEXT
) STRICT;

CREATE INDEX conversations ON runs (conversation, number) WHERE conversation IS NOT NULL;

CREATE TABLE records (
    run     INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    -- The order written, from 0 with no gaps.
    seq     INTEGER NOT NULL,
    key     TEXT NOT NULL,
    -- Milliseconds since 1970.
    at      INTEGER NOT NULL,
    -- The record, as JSON.
    body    TEXT NOT NULL,
    PRIMARY KEY (run, seq)
) STRICT;

CREATE TABLE memories (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    name    TEXT NOT NULL,
    user    TEXT,
    text    TEXT NOT NULL,
    at      INTEGER NOT NULL,
    -- The model that made the vector, which is little-endian floats of 32 bits.
    model   TEXT,
    vector  BLOB
) STRICT;

CREATE INDEX scopes ON memories (name, user);

-- Each memory's words, under its id.
CREATE VIRTUAL TABLE memory_words USING fts5 (words, tokenize = 'porter unicode61 remove_diacritics 2');
INSERT INTO memory_words (memory_words, rank) VALUES ('secure-delete', 1);
