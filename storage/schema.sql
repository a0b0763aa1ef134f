-- Format 1. Users read the views, which docs/schema.md describes; the tables may change with the
-- format. A column that holds an event's field has that field's name.
--
-- Consecutive events form a block, named by its first id. The events of one process in one block
-- are a part, and retention removes whole parts. Text is stored once in a part, in a subject or a
-- scope, which takes the id of the first event that needs it. So text leaves with its events, and
-- an event is a few small integers.

CREATE TABLE store (id INTEGER NOT NULL); -- one row, random

CREATE TABLE process (
    id INTEGER PRIMARY KEY,
    next_seq INTEGER NOT NULL, -- every earlier event is stored, or counted as lost
    state INTEGER NOT NULL,    -- 0 running, 1 complete, 2 incomplete
    started_us INTEGER NOT NULL, ended_us INTEGER,
    exit_status INTEGER,       -- of the command that it launched
    evicted INTEGER DEFAULT 0, -- how many of its events retention has taken
    dropped_min INTEGER DEFAULT 0, -- as the store that it was copied from counted, filters aside
    inferred INTEGER DEFAULT 0,    -- its state and times come from its imported events alone
    producer INTEGER NOT NULL, uid INTEGER NOT NULL, pid INTEGER, rank INTEGER,
    run TEXT, run_name TEXT, host TEXT, program TEXT,
    framework TEXT, framework_version TEXT, flags TEXT, command TEXT,
    UNIQUE (uid, producer)
);
CREATE INDEX process_by_start ON process (uid, started_us);
CREATE INDEX process_by_run ON process (run, uid, started_us);
CREATE INDEX process_by_run_name ON process (run_name, uid, started_us) WHERE run_name IS NOT NULL;
CREATE INDEX process_running ON process (id) WHERE state = 0;

CREATE TABLE subject (
    id INTEGER PRIMARY KEY,
    process INTEGER NOT NULL,
    first_seq INTEGER NOT NULL, first_us INTEGER NOT NULL,
    total_count INTEGER NOT NULL, total_compile_time_us INTEGER NOT NULL, -- of its events
    kind INTEGER NOT NULL, name TEXT, site TEXT,
    used_persistent_cache INTEGER, cluster_name TEXT,
    definition TEXT, eager INTEGER, signature TEXT, cause INTEGER, detail TEXT, changes TEXT,
    phases TEXT, cache_key TEXT, not_cached TEXT,
    warning INTEGER, debug_information TEXT,
    global_jit_level INTEGER, cpu_global_jit_enabled INTEGER,
    clusters TEXT, unclustered_op_histogram TEXT, exclusions TEXT,
    pipeline TEXT, dump TEXT, error TEXT,
    registry INTEGER
);
CREATE INDEX subject_by_registry ON subject (registry) WHERE registry IS NOT NULL;

CREATE TABLE registry (
    id INTEGER PRIMARY KEY, uid INTEGER NOT NULL, digest INTEGER NOT NULL, json TEXT NOT NULL
);
CREATE INDEX registry_by_digest ON registry (uid, digest);

CREATE TABLE scope (
    id INTEGER PRIMARY KEY, process INTEGER NOT NULL, tid INTEGER, annotation TEXT, module TEXT
);

CREATE TABLE event (
    id INTEGER PRIMARY KEY,
    subject_back INTEGER, scope_back INTEGER, -- this id less theirs
    seq_delta INTEGER, time_delta_us INTEGER, -- from the subject's first
    measure1 INTEGER, measure2 INTEGER, measure3 INTEGER
);

CREATE TABLE part (
    block INTEGER, process INTEGER, uid INTEGER NOT NULL,
    last_id INTEGER NOT NULL, -- 0 if it has no events, and only accounts for the process's row
    events INTEGER NOT NULL, dropped INTEGER NOT NULL,
    bytes INTEGER NOT NULL, -- an estimate, which decides whose events go first
    min_us INTEGER NOT NULL, max_us INTEGER NOT NULL,
    aged_from_us INTEGER NOT NULL, -- max_us, but never later than it was stored
    PRIMARY KEY (block, process)
) WITHOUT ROWID;
CREATE INDEX part_by_user ON part (uid, block);
CREATE INDEX part_by_process ON part (process);

CREATE TABLE account (
    uid INTEGER PRIMARY KEY,
    events INTEGER DEFAULT 0, bytes INTEGER DEFAULT 0,
    processes INTEGER DEFAULT 0, incomplete INTEGER DEFAULT 0,
    dropped INTEGER DEFAULT 0, evicted INTEGER DEFAULT 0, -- ever
    evicted_through INTEGER DEFAULT 0                     -- the highest id that retention took
);

CREATE TRIGGER process_added AFTER INSERT ON process BEGIN
    INSERT INTO account (uid) SELECT new.uid WHERE new.uid NOT IN (SELECT uid FROM account);
    UPDATE account SET processes = processes + 1, incomplete = incomplete + (new.state = 2)
    WHERE uid = new.uid;
END;
CREATE TRIGGER process_changed AFTER UPDATE OF state ON process BEGIN
    UPDATE account SET incomplete = incomplete + (new.state = 2) - (old.state = 2)
    WHERE uid = new.uid;
END;
CREATE TRIGGER process_removed AFTER DELETE ON process BEGIN
    UPDATE account SET processes = processes - 1, incomplete = incomplete - (old.state = 2)
    WHERE uid = old.uid;
END;
CREATE TRIGGER part_added AFTER INSERT ON part BEGIN
    UPDATE account SET events = events + new.events, bytes = bytes + new.bytes,
        dropped = dropped + new.dropped
    WHERE uid = new.uid;
END;
CREATE TRIGGER part_grown AFTER UPDATE ON part BEGIN
    UPDATE account SET events = events + new.events - old.events,
        bytes = bytes + new.bytes - old.bytes, dropped = dropped + new.dropped - old.dropped
    WHERE uid = new.uid;
END;
CREATE TRIGGER part_removed AFTER DELETE ON part BEGIN
    UPDATE account SET events = events - old.events, bytes = bytes - old.bytes,
        evicted = evicted + old.events, evicted_through = max(evicted_through, old.last_id)
    WHERE uid = old.uid;
    UPDATE process SET evicted = evicted + old.events WHERE id = old.process;
    DELETE FROM process WHERE id = old.process AND state != 0
        AND NOT EXISTS (SELECT 1 FROM part WHERE process = old.process);
END;
CREATE TRIGGER registry_added AFTER INSERT ON registry BEGIN
    UPDATE account SET bytes = bytes + length(CAST(new.json AS BLOB)) WHERE uid = new.uid;
END;
CREATE TRIGGER registry_removed AFTER DELETE ON registry BEGIN
    UPDATE account SET bytes = bytes - length(CAST(old.json AS BLOB)) WHERE uid = old.uid;
END;
CREATE TRIGGER subject_removed AFTER DELETE ON subject WHEN old.registry IS NOT NULL BEGIN
    DELETE FROM registry WHERE id = old.registry
        AND NOT EXISTS (SELECT 1 FROM subject WHERE registry = old.registry);
END;

CREATE TABLE jit_level_name (level INTEGER PRIMARY KEY, name TEXT NOT NULL);
INSERT INTO jit_level_name VALUES (-1, 'OFF'), (0, 'DEFAULT'), (1, 'ON_1'), (2, 'ON_2');

CREATE VIEW events AS SELECT
    e.id, printf('%016x', p.producer) AS producer, first_seq + seq_delta AS seq,
    strftime('%Y-%m-%dT%H:%M:%S', (first_us + time_delta_us) / 1000000, 'unixepoch') ||
        printf('.%06dZ', (first_us + time_delta_us) % 1000000) AS time,
    first_us + time_delta_us AS time_us,
    CASE kind WHEN 1 THEN 'compilation' WHEN 2 THEN 'remark' WHEN 3 THEN 'clustering'
        WHEN 4 THEN 'loss' WHEN 5 THEN 'pass' WHEN 6 THEN 'registry' WHEN 7 THEN 'jit_level'
        WHEN 8 THEN 'hook' WHEN 9 THEN 'compilation_start' ELSE 'unknown' END AS kind,
    run, host, rank, pid, tid, uid, program, framework, annotation, name, site,
    CASE kind WHEN 1 THEN measure1 END AS compile_count,
    CASE kind WHEN 1 THEN measure2 END AS compile_time_us,
    CASE kind WHEN 1 THEN measure3 END AS cumulative_compile_time_us,
    used_persistent_cache, cluster_name, definition, eager, signature,
    CASE cause WHEN 1 THEN 'first' WHEN 2 THEN 'shape' WHEN 3 THEN 'dtype' WHEN 4 THEN 'value'
        WHEN 5 THEN 'structure' WHEN 6 THEN 'placement' WHEN 7 THEN 'config'
        WHEN 8 THEN 'new_function' WHEN 9 THEN 'guard' WHEN 10 THEN 'unknown'
        ELSE CAST(cause AS TEXT) END AS cause,
    detail, changes, phases, cache_key, not_cached,
    CASE warning WHEN 0 THEN 'NONE' WHEN 1 THEN 'INACCURATE_OPERATION' WHEN 2 THEN 'SLOW_OPERATION'
        WHEN 3 THEN 'UNIMPLEMENTED_OPERATION' WHEN 4 THEN 'SLOW_IMAGE_RESIZE_DIMENSIONS'
        WHEN 5 THEN 'MEGAMORPHIC_FUNCTION' WHEN 1000 THEN 'UNREADABLE_MESSAGE'
        WHEN 1001 THEN 'RECOMPILE_STORM' WHEN 1002 THEN 'GRAPH_BREAK'
        WHEN 1003 THEN 'RECOMPILE_LIMIT' ELSE CAST(warning AS TEXT) END AS warning,
    debug_information,
    CASE kind WHEN 2 THEN measure1 END AS count,
    ifnull((SELECT name FROM jit_level_name WHERE level = global_jit_level),
        CAST(global_jit_level AS TEXT)) AS global_jit_level,
    cpu_global_jit_enabled,
    CASE kind WHEN 3 THEN measure1 END AS clustered_node_count,
    CASE kind WHEN 3 THEN measure2 END AS unclustered_node_count,
    clusters, unclustered_op_histogram, exclusions,
    pipeline, module,
    CASE kind WHEN 5 THEN measure1 END AS duration_us,
    CASE kind WHEN 5 THEN measure2 END AS nested_us,
    CASE kind WHEN 5 THEN measure3 END AS changed,
    dump, error,
    CASE kind WHEN 7 THEN ifnull((SELECT name FROM jit_level_name WHERE level = measure1),
        CAST(measure1 AS TEXT)) END AS single_gpu_jit_level,
    CASE kind WHEN 7 THEN ifnull((SELECT name FROM jit_level_name WHERE level = measure2),
        CAST(measure2 AS TEXT)) END AS general_jit_level,
    CASE kind WHEN 7 THEN measure3 END AS cpu_needs_opt_in,
    (SELECT json FROM registry WHERE id = s.registry) AS registry,
    CASE kind WHEN 4 THEN measure1 END AS dropped
FROM event e
CROSS JOIN subject s ON s.id = e.id - subject_back
CROSS JOIN scope c ON c.id = e.id - scope_back
CROSS JOIN process p ON p.id = s.process;

CREATE VIEW compilations AS SELECT
    id, time, time_us, run, pid, tid, annotation, name, site, compile_count, compile_time_us,
    cumulative_compile_time_us, used_persistent_cache, cluster_name, definition, eager, signature,
    cause, detail, changes, phases, cache_key, not_cached, error
FROM events WHERE kind = 'compilation';

CREATE VIEW remarks AS SELECT
    id, time, time_us, run, pid, tid, annotation, name, site, warning, debug_information, count
FROM events WHERE kind = 'remark';

CREATE VIEW clusterings AS SELECT
    id, time, time_us, run, pid, tid, annotation, name, site, global_jit_level,
    cpu_global_jit_enabled, clustered_node_count, unclustered_node_count, clusters,
    unclustered_op_histogram, exclusions
FROM events WHERE kind = 'clustering';

CREATE VIEW passes AS SELECT
    id, time, time_us, run, pid, tid, annotation, name, pipeline, module, duration_us, nested_us,
    changed, dump, error
FROM events WHERE kind = 'pass';

CREATE VIEW processes AS SELECT
    printf('%016x', producer) AS producer, run, run_name, host, rank, pid, uid, program, framework,
    framework_version, flags, command, started_us, ended_us, exit_status, evicted,
    CASE state WHEN 0 THEN 'running' WHEN 1 THEN 'complete' ELSE 'incomplete' END AS state
FROM process;
