-- GitHub.
CREATE TABLE github_access (
    creature TEXT PRIMARY KEY REFERENCES creatures ON DELETE CASCADE,
    record   TEXT NOT NULL  -- JSON
) STRICT;
CREATE TABLE github_pulls (
    creature TEXT NOT NULL REFERENCES creatures ON DELETE CASCADE,
    repo     TEXT NOT NULL,
    number   INTEGER NOT NULL,
    merged   INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (creature, repo, number)
) STRICT;
CREATE TABLE github_writes (  -- until the creature has been told how it went
    review  INTEGER PRIMARY KEY REFERENCES reviews ON DELETE CASCADE,
    bundle  BLOB NOT NULL,
    started INTEGER NOT NULL DEFAULT 0
) STRICT;
