"""The database's schema, as the steps that build it.

A file's `user_version` is the number of steps applied to it. Add steps; never change one.
"""

MIGRATIONS = (
    """
    CREATE TABLE stories (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        head_id INTEGER REFERENCES passages,  -- the last passage of the branch being read
        applied_operations INTEGER NOT NULL DEFAULT 0,  -- the rest of the log can be redone
        settings TEXT NOT NULL DEFAULT '{}',  -- JSON, only what differs from the defaults
        draft TEXT NOT NULL DEFAULT '',
        created_at REAL NOT NULL
    );
    CREATE TABLE passages (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        story_id INTEGER NOT NULL REFERENCES stories,
        parent_id INTEGER REFERENCES passages,
        num INTEGER NOT NULL,  -- depth in the tree, which is the chunk number
        author TEXT NOT NULL,  -- 'writer' or 'model'
        revision_id INTEGER REFERENCES revisions,
        origin TEXT  -- JSON: the model, seed and settings behind a reply
    );
    CREATE INDEX passages_by_parent ON passages (parent_id, story_id);
    CREATE TABLE revisions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        passage_id INTEGER NOT NULL REFERENCES passages,
        text TEXT NOT NULL,
        created_at REAL NOT NULL
    );
    CREATE TABLE operations (
        story_id INTEGER NOT NULL REFERENCES stories,
        position INTEGER NOT NULL,
        kind TEXT NOT NULL,  -- 'move' of the head between passages, or 'edit' between revisions
        before_id INTEGER NOT NULL,
        after_id INTEGER NOT NULL,
        PRIMARY KEY (story_id, position)
    );
    CREATE TABLE lore (
        uid INTEGER PRIMARY KEY AUTOINCREMENT,
        story_id INTEGER NOT NULL REFERENCES stories,
        entry TEXT NOT NULL  -- JSON
    );
    CREATE INDEX lore_by_story ON lore (story_id);
    CREATE TABLE preferences (
        name TEXT PRIMARY KEY,
        value TEXT NOT NULL  -- JSON
    );
    """,
    """
    CREATE TABLE lore_folders (
        uid INTEGER PRIMARY KEY AUTOINCREMENT,
        story_id INTEGER NOT NULL REFERENCES stories,
        name TEXT NOT NULL
    );
    CREATE TABLE script_data (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        data TEXT NOT NULL  -- JSON: the state, panel and lore of each script, by its file name
    );
    -- A passage shares its parent's row until a script changes something.
    ALTER TABLE passages ADD script_data_id INTEGER REFERENCES script_data;
    -- 1 if it is undone and redone together with the operation before it.
    ALTER TABLE operations ADD joined INTEGER NOT NULL DEFAULT 0;
    """,
    """
    CREATE TABLE generations (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        record BLOB NOT NULL  -- JSON in zlib: each candidate's plan, contexts and tokens
    );
    -- Candidates share one. So does a copy of a passage.
    ALTER TABLE passages ADD generation_id INTEGER REFERENCES generations;
    """,
)
