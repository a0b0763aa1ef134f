/*
 * All that there is to say of a run, or of whatever else the filters choose, worked out once in one
 * pass. `report`, `why`, `diff`, `check` and the last line of `run` only render it. docs/report.md
 * gives its keys. It does not depend on how the events of several processes are interleaved.
 */
#pragma once

#include "client/cli/common/table.h"
#include "client/cli/reading.h"

/* Whoever wants more than the study, such as a timeline. */
struct onlooker {
    /* `origin_us` is as run_facts_origin() gives it. `again` marks a recompilation. */
    void (*see)(struct onlooker *onlooker, int64_t origin_us, const struct event_view *compilation,
                bool again);
};

enum {
    STUDY_FEW = 20, /* enough for all that names only the costliest */
};

/*
 * `*made` is a new object, if it succeeds. `onlooker` may be NULL. Of the functions that just
 * compiled once, `plain_max` are listed, or at least STUDY_FEW; `unlisted` sums up any others.
 */
int study_make(struct reading *reading, const struct selection *given, struct onlooker *onlooker,
               size_t plain_max, json_t **made, struct error *error);

/* The same, and quicker, with no passes and no tree of annotations. */
int study_make_brief(struct reading *reading, const struct selection *given,
                     struct onlooker *onlooker, size_t plain_max, json_t **made,
                     struct error *error);
