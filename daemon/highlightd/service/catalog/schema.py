"""The store's tables, and the SQL that upgrades each schema version to the next."""

SCHEMA_UPGRADES = (
    """
    CREATE TABLE recordings (id INTEGER PRIMARY KEY, entry BLOB NOT NULL);
    CREATE TABLE markers (
        recording INTEGER REFERENCES recordings ON DELETE CASCADE,
        id INTEGER, revision INTEGER NOT NULL, marker BLOB NOT NULL,
        PRIMARY KEY (recording, id)
    ) WITHOUT ROWID;
    -- Chunks of the curve, the anchors and the events. `first` is the index of the first item in a chunk.
    CREATE TABLE series (
        recording INTEGER REFERENCES recordings ON DELETE CASCADE,
        name TEXT, first INTEGER, items BLOB NOT NULL,
        PRIMARY KEY (recording, name, first)
    ) WITHOUT ROWID
    """,
    """
    -- Schema 1 has no events, so analysis cannot resume from its checkpoints.
    DROP TABLE IF EXISTS checkpoints;
    CREATE TABLE checkpoints (
        recording INTEGER PRIMARY KEY REFERENCES recordings ON DELETE CASCADE,
        finished_revision INTEGER, is_stream INTEGER, checkpoint BLOB NOT NULL
    );
    -- The sequence number of the journal's latest record of each entry that has user data.
    CREATE TABLE journal_sequences (
        recording INTEGER PRIMARY KEY REFERENCES recordings ON DELETE CASCADE, sequence INTEGER NOT NULL
    );
    -- The remaining tables are derived from `recordings` by the code that `index_version` identifies.
    CREATE TABLE index_version (version TEXT NOT NULL);
    CREATE TABLE entry_keys (
        kind INTEGER, key BLOB, recording INTEGER, PRIMARY KEY (kind, key, recording)
    ) WITHOUT ROWID;
    -- `message` is the encoded protocol Recording. The covering indexes let a search skip this wide table.
    CREATE TABLE listing (
        recording INTEGER PRIMARY KEY REFERENCES recordings ON DELETE CASCADE,
        live INTEGER, rating INTEGER, start_time REAL, skipped INTEGER, title TEXT, words TEXT, message BLOB
    );
    CREATE INDEX listing_by_newest ON listing (live, start_time, recording, skipped, words);
    CREATE INDEX listing_by_rating ON listing (live, rating, start_time, recording, skipped, words);
    CREATE INDEX listing_by_title ON listing (title)
    """,
)
"""Element N upgrades version N, where 0 is an empty database. Semicolons occur only between statements."""

SCHEMA_VERSION = len(SCHEMA_UPGRADES)
