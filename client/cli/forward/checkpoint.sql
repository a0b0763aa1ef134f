-- What one forwarder knows, and has sent. Losing this file only makes it send everything again.

CREATE TABLE place (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID; -- struct place

CREATE TABLE process (
    id INTEGER PRIMARY KEY, uid INTEGER NOT NULL, producer INTEGER NOT NULL,

    -- As the daemon last gave it.
    digest INTEGER NOT NULL, -- of all that is worth sending again for
    state INTEGER NOT NULL, evicted INTEGER NOT NULL,
    started_us INTEGER NOT NULL, -- as it first gave it
    run INTEGER NOT NULL,    -- a digest
    launches INTEGER NOT NULL,
    listed INTEGER NOT NULL, -- 0 if it is known only from its events
    held INTEGER NOT NULL,   -- its end is not to be believed before the next pass has seen it
    gone INTEGER DEFAULT 0,  -- the store no longer has it

    -- As the far end has it.
    next_seq INTEGER DEFAULT 1, forwarded INTEGER DEFAULT 0,
    skipped INTEGER DEFAULT 0,   -- the numbers before next_seq that never came
    explained INTEGER DEFAULT 0, -- its part in the gaps that are recorded
    blamed INTEGER DEFAULT 0,    -- its events that were too large, and any that it may have launched
    sent_digest INTEGER DEFAULT 0, sent_missing INTEGER DEFAULT 0,
    lineage BLOB,                -- its compilations that have begun and not ended

    json TEXT NOT NULL, -- its row, by the names of the fields
    open INTEGER AS (state = 0 OR digest != sent_digest OR evicted - forwarded > sent_missing),
    UNIQUE (uid, producer)
);
CREATE INDEX process_open ON process (id) WHERE open;
CREATE INDEX process_incomplete ON process (id) WHERE state = 2 AND NOT gone;
