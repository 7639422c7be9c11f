"""Bringing a crawl that an earlier release saved up to today's format.

Each step commits together with its new format number, so a kill leaves the file wholly in one format or the next.
"""

import sqlite3

from clew.store.codec import compress
from clew.store.schema import FORMAT

# By the format that each starts from. A step never changes once its format is released.
STEPS = {
    1: """
        CREATE TABLE cookies (domain TEXT PRIMARY KEY, held TEXT NOT NULL);
        CREATE TABLE last_tries (id INTEGER PRIMARY KEY, due INTEGER NOT NULL);
        CREATE TABLE archive_index (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
        CREATE TABLE asked (url TEXT, code TEXT, answer TEXT NOT NULL, PRIMARY KEY (url, code)) WITHOUT ROWID;
        CREATE TABLE anchors (
            id INTEGER PRIMARY KEY, names BLOB NOT NULL, with_fragments BLOB NOT NULL, without_fragments BLOB NOT NULL,
            text BLOB NOT NULL
        );
        ALTER TABLE urls RENAME COLUMN origin TO trail;
        DROP INDEX IF EXISTS queue_by_turn;
        DROP INDEX IF EXISTS queue_by_host;
        ALTER TABLE urls DROP COLUMN depth;
        ALTER TABLE urls RENAME COLUMN level TO depth;
        ALTER TABLE urls ADD COLUMN root INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE urls ADD COLUMN band INTEGER;
        UPDATE urls SET
            trail = trail IS NOT NULL,
            root = CASE WHEN depth >= 1000000 THEN 1 WHEN depth >= 999998 THEN 2 ELSE 0 END,
            depth = depth - CASE WHEN depth >= 1000000 THEN 1000000 WHEN depth >= 999998 THEN 999998 ELSE 0 END,
            band = turn >> 60,
            turn = turn & ((1 << 60) - 1);
        ALTER TABLE families RENAME TO old_families;
        CREATE TABLE families (
            name TEXT PRIMARY KEY, title TEXT, keep TEXT, example TEXT, pages INTEGER, own INTEGER DEFAULT 0,
            repeats INTEGER DEFAULT 0, disowned INTEGER DEFAULT 0, run INTEGER DEFAULT 0, repeat_run INTEGER DEFAULT 0,
            bases INTEGER DEFAULT 0, token_values INTEGER DEFAULT 0, server TEXT DEFAULT '', noise INTEGER DEFAULT 0,
            checked INTEGER DEFAULT 0, samples INTEGER DEFAULT 0, section_samples INTEGER DEFAULT 0, closed INTEGER,
            allowance INTEGER DEFAULT 0, thin INTEGER DEFAULT 0, revisions INTEGER DEFAULT 0
        ) WITHOUT ROWID;
        CREATE TABLE trials (name TEXT PRIMARY KEY, passed INTEGER, run INTEGER) WITHOUT ROWID;
        INSERT INTO families (name, title, pages, closed)
            SELECT name, name, pages, debt >= patience OR name LIKE 'barren trails %' FROM old_families;
        DROP TABLE old_families;
        INSERT INTO meta VALUES ('relearn', 'true');
        ALTER TABLE contents ADD COLUMN layout BLOB;
        INSERT INTO meta VALUES ('unsplit', 'true');
        UPDATE meta SET value = json_set(value, '$.stopwords', 'auto')
            WHERE name = 'settings' AND json_extract(value, '$.stopwords') = 'english';
    """,
    2: """
        ALTER TABLE urls ADD COLUMN redirected_at REAL;
        UPDATE urls SET redirected_at = coalesce(  -- it was not kept, and these are the nearest times that were
            (SELECT fetched_at FROM pages WHERE pages.id = urls.target),
            (SELECT fetched_at FROM pages WHERE pages.id = urls.parent),
            (SELECT min(fetched_at) FROM pages)
        ) WHERE fate = 'redirected';
        CREATE TABLE tokens (id INTEGER UNIQUE, is_prose INTEGER, counts BLOB NOT NULL);
        INSERT INTO tokens (is_prose, counts)
            SELECT is_prose, compress(CAST(json_group_object(word, total) AS BLOB)) FROM (
                SELECT is_prose, word, sum(times) AS total FROM (
                    SELECT 1 AS is_prose, word, prose AS times FROM words UNION ALL SELECT 0, word, rest FROM words
                    UNION ALL SELECT is_prose, key, value FROM word_log, json_each(counts)
                ) WHERE times AND EXISTS (SELECT 1 FROM meta WHERE name = 'own_tokenizer') GROUP BY 1, 2
            ) GROUP BY is_prose;
        DROP TABLE words;
        DROP TABLE word_log;
        DELETE FROM meta WHERE name = 'unsplit';
        ALTER TABLE contents RENAME COLUMN layout TO outline;
        ALTER TABLE asked RENAME TO old_asked;
        CREATE TABLE asked (
            seq INTEGER PRIMARY KEY, url TEXT, code TEXT NOT NULL, answer TEXT NOT NULL, page BLOB, UNIQUE (url, code)
        );
        INSERT INTO asked (seq, url, code, answer)  -- in the order in which the URLs were found, with negative numbers
            SELECT -row_number() OVER (ORDER BY id IS NULL DESC, id DESC, code = 'is_valid' DESC, code DESC),
                url, substr(code, instr(code, ' ') + 1), answer
            FROM old_asked LEFT JOIN (SELECT url, min(id) AS id FROM urls GROUP BY url) USING (url);
        DROP TABLE old_asked;
        UPDATE meta SET value = json_set(value, '$[1]', '') WHERE name = 'custom' AND instr(value, 'analytics.py');
        INSERT INTO asked (code, answer)  -- calls that cannot be repeated: to extract_next_links, or any of format 1
            SELECT 'unrecorded', 'null' FROM meta CROSS JOIN pages WHERE name = 'custom' AND counted AND (
                instr(value, 'extract_next_links edited')
                OR json_extract(value, '$[1]') != '' AND NOT EXISTS (SELECT 1 FROM asked)
            );
        DELETE FROM meta WHERE name IN ('memory', 'loop_ended');
        INSERT OR REPLACE INTO meta VALUES ('relearn', 'true');
        DELETE FROM meta WHERE name = 'phrases';
        ALTER TABLE urls DROP COLUMN trail;
        ALTER TABLE urls RENAME COLUMN probe TO sample;
        ALTER TABLE hosts DROP COLUMN fertile;
        ALTER TABLE hosts RENAME COLUMN witness TO known_url;
        ALTER TABLE pages RENAME COLUMN kind TO content;
        ALTER TABLE pages RENAME COLUMN evidence TO worth;
        ALTER TABLE pages RENAME COLUMN kin TO families;
        UPDATE pages SET worth = CASE WHEN fertile THEN 'new' WHEN NOT fertile THEN 'repeat' END, families = NULL;
        ALTER TABLE pages DROP COLUMN fertile;
        ALTER TABLE pages ADD COLUMN own_phrases INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE pages ADD COLUMN signature BLOB;
        ALTER TABLE pages ADD COLUMN noindex INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE pages ADD COLUMN has_form INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE pages ADD COLUMN trapped INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE pages ADD COLUMN kind TEXT AS (iif(trapped, 'trap', content));
        ALTER TABLE families RENAME TO old_families;
        CREATE TABLE families (
            name TEXT PRIMARY KEY, start_credit REAL, credit REAL, pages INTEGER, good INTEGER, small INTEGER,
            noise TEXT, invents INTEGER
        ) WITHOUT ROWID;
        INSERT INTO families SELECT name, 1, NOT closed, pages, own, 0, NULL, server = 'invents' FROM old_families;
        DROP TABLE old_families;
        DROP TABLE trials;
        CREATE TABLE unlinked (url TEXT PRIMARY KEY, status INTEGER NOT NULL, location TEXT) WITHOUT ROWID;
        CREATE TABLE rechecked (id INTEGER PRIMARY KEY);
        INSERT INTO rechecked SELECT id FROM last_tries WHERE NOT due;
        DROP TABLE last_tries;
        DROP TABLE phrases;
        CREATE TABLE phrases (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
    """,
}


def migrate(connection: sqlite3.Connection) -> None:
    """The connection must be outside any transaction."""
    (saved,) = connection.execute("PRAGMA user_version").fetchone()
    connection.create_function("compress", 1, compress)
    for format in range(saved, FORMAT):
        connection.executescript(f"BEGIN; {STEPS[format]} PRAGMA user_version = {format + 1}; COMMIT;")
