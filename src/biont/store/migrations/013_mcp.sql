-- The tools that a creature shows to other programs. Without a row, the local link has the usual ones.
CREATE TABLE mcp_links (
    creature TEXT NOT NULL REFERENCES creatures ON DELETE CASCADE,
    link     TEXT NOT NULL,
    tools    TEXT NOT NULL,  -- JSON
    PRIMARY KEY (creature, link)
) STRICT;
CREATE UNIQUE INDEX one_xiaozhi_link ON mcp_links (link) WHERE link = 'xiaozhi';
