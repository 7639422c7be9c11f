"""The tables of a crawl. Changing what users have stored takes a new FORMAT and a migration."""

APPLICATION_ID = 0x436C6577  # "Clew"
FORMAT = 3

SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};

CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;  -- values are JSON. See meta.py

-- Every URL seen, with its one current fate. The queued rows are the frontier.
CREATE TABLE urls (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL,             -- its identity in the source, which no other has
    url TEXT NOT NULL,
    host TEXT NOT NULL,
    internal INTEGER NOT NULL,     -- 1 in scope, 0 outside, -1 not a web URL
    root INTEGER NOT NULL,         -- the Root where the shortest known path to it begins
    depth INTEGER NOT NULL,        -- links followed from there
    parent INTEGER,                -- the URL that led here on that path
    wanted INTEGER NOT NULL,       -- the Purpose that links to it ask for
    purpose INTEGER NOT NULL,      -- the Purpose that it was granted
    hops INTEGER NOT NULL,
    marks INTEGER NOT NULL,
    sample INTEGER NOT NULL DEFAULT 0,
    fate TEXT NOT NULL,
    band INTEGER,                  -- its part of the queue; null whenever turn is
    turn INTEGER,                  -- its position in the band; null unless it is queued and within the limits
    rule TEXT,                     -- what skipped it, or the cause of its failure
    reason TEXT,
    trap INTEGER NOT NULL DEFAULT 0,
    family TEXT,                   -- the family without credit that it waits on
    status INTEGER,
    target INTEGER,                -- where it redirects
    redirected_at REAL             -- when it did, if the source says
);
CREATE INDEX urls_by_family ON urls (family) WHERE family IS NOT NULL;
CREATE INDEX urls_failed ON urls (rule) WHERE fate = 'failed';
CREATE TABLE keys (slot INTEGER PRIMARY KEY);  -- finds URLs by key. See keys.py

-- Every download in crawl order, error pages and assets included.
CREATE TABLE pages (
    seq INTEGER PRIMARY KEY,
    id INTEGER NOT NULL UNIQUE,    -- in urls
    url TEXT NOT NULL,             -- as first asked for
    final_url TEXT NOT NULL,
    host TEXT NOT NULL,
    status INTEGER NOT NULL,
    asset INTEGER NOT NULL,
    counted INTEGER NOT NULL,      -- one of the unique pages
    content TEXT NOT NULL,         -- its Kind, traps aside
    trapped INTEGER NOT NULL DEFAULT 0,  -- set at the end of each run
    kind TEXT AS (iif(trapped, 'trap', content)),
    html INTEGER NOT NULL,
    media_type TEXT NOT NULL,
    size INTEGER NOT NULL,
    title TEXT NOT NULL,
    words INTEGER NOT NULL,
    nodes INTEGER NOT NULL,
    out_links INTEGER NOT NULL,    -- distinct and valid
    out_links_repeated INTEGER NOT NULL,
    all_links INTEGER NOT NULL,    -- distinct, of any kind
    all_links_repeated INTEGER NOT NULL,
    original INTEGER,              -- in urls: the page that it duplicates
    new_phrases INTEGER NOT NULL,  -- that no earlier page had
    own_phrases INTEGER NOT NULL DEFAULT 0,  -- that are not its families' template
    signature BLOB,                -- the hashes of a few of its new phrases
    worth TEXT,                    -- a Worth; null if it has no text
    families TEXT,                 -- their names as JSON, unless it has new content
    noindex INTEGER NOT NULL DEFAULT 0,
    has_form INTEGER NOT NULL DEFAULT 0,
    load_time REAL,
    parse_time REAL,
    fetched_at REAL,
    reused INTEGER NOT NULL
);

-- The bulky part of each page, apart so that scanning pages stays quick. See codec.py.
CREATE TABLE contents (
    seq INTEGER PRIMARY KEY,
    links BLOB NOT NULL,
    headers TEXT NOT NULL,         -- JSON pairs, without cookies
    metadata TEXT NOT NULL,        -- JSON
    notes TEXT,                    -- JSON
    text BLOB NOT NULL,
    body BLOB,
    outline BLOB                   -- simple HTML that stands in for the body. See outlines.py
);

-- For each document that was read, by its URL: its ids, and its links' fragments. See anchors.py.
CREATE TABLE anchors (
    id INTEGER PRIMARY KEY, names BLOB NOT NULL, with_fragments BLOB NOT NULL, without_fragments BLOB NOT NULL,
    text BLOB NOT NULL
);

-- Only if the user has a tokenizer: how often each page, by its URL, has each word, as compressed JSON.
-- Format 2 had only totals. They are rows with no id, which say whether they are over prose pages.
CREATE TABLE tokens (id INTEGER UNIQUE, is_prose INTEGER, counts BLOB NOT NULL);

CREATE TABLE hosts (
    name TEXT PRIMARY KEY, pages INTEGER, known_url TEXT, not_before REAL, notes TEXT
) WITHOUT ROWID;
CREATE TABLE robots (origin TEXT PRIMARY KEY, fetched_at REAL NOT NULL, body BLOB NOT NULL);
CREATE TABLE cookies (domain TEXT PRIMARY KEY, held TEXT NOT NULL);  -- JSON. Secret: no report or export reads it
CREATE TABLE unlinked (url TEXT PRIMARY KEY, status INTEGER NOT NULL, location TEXT) WITHOUT ROWID;  -- see fetching.py
CREATE TABLE rechecked (id INTEGER PRIMARY KEY);  -- the URLs whose suspect answers have been checked again
-- At most one row: compressed JSON that only the archive reads. It saves time, and may be deleted.
CREATE TABLE archive_index (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
-- Each call to a rule or function of the user's own, about a URL or a page, with its answer as JSON. See asked.py.
CREATE TABLE asked (
    seq INTEGER PRIMARY KEY, url TEXT, code TEXT NOT NULL, answer TEXT NOT NULL, page BLOB, UNIQUE (url, code)
);

-- Trap evidence. A version that measures differently may empty these and learn again.
CREATE TABLE families (
    name TEXT PRIMARY KEY, start_credit REAL, credit REAL, pages INTEGER, good INTEGER, small INTEGER, noise TEXT,
    invents INTEGER
) WITHOUT ROWID;
CREATE TABLE marks (hash INTEGER PRIMARY KEY, value INTEGER NOT NULL);
CREATE TABLE mark_log (pairs BLOB NOT NULL);  -- marks that are not yet merged into that table
CREATE TABLE phrases (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
COMMIT;
"""
