CREATE TABLE runs (
    number  INTEGER PRIMARY KEY,
    id      TEXT NOT NULL UNIQUE,
    -- Raised by whoever takes the run. Appends from an older epoch are refused.
    epoch   INTEGER NOT NULL,
    -- The token of the process that took it. That process is alive while its lock file is locked.
    owner   TEXT NOT NULL,
    -- The kind of its latest stop, or null while it is unfinished.
    stop    TEXT
) STRICT;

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
