CREATE TABLE IF NOT EXISTS documents (
    name TEXT PRIMARY KEY,
    stamp TEXT NOT NULL,
    hash TEXT NOT NULL,
    -- Why it was skipped, if it was.
    problem TEXT,
    -- Its pages that are only pictures, if it has others that were read.
    scans TEXT
) STRICT, WITHOUT ROWID;

-- An id is never used again, since another process may be about to store a vector for it.
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document TEXT NOT NULL REFERENCES documents ON DELETE CASCADE,
    page TEXT NOT NULL,
    heading TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX IF NOT EXISTS documents_passages ON passages (document);

CREATE VIRTUAL TABLE IF NOT EXISTS passage_words USING fts5 (
    words, content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'
);
CREATE TRIGGER IF NOT EXISTS delete_words AFTER DELETE ON passages BEGIN
    DELETE FROM passage_words WHERE rowid = old.id;
END;

CREATE TABLE IF NOT EXISTS vectors (
    passage INTEGER NOT NULL REFERENCES passages ON DELETE CASCADE,
    model TEXT NOT NULL,
    scale REAL NOT NULL,
    components BLOB NOT NULL,
    UNIQUE (passage, model)
) STRICT;
