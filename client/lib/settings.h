/* What the environment says, read once, and what else a forked child inherits from its parent. */
#pragma once

#include "client/lib/xlact.h"
#include "proto/endpoint.h"
#include "proto/frame.h"
#include "proto/identity.h"

struct settings {
    bool disabled;
    struct endpoint endpoints[ENDPOINT_CANDIDATES_MAX];
    int n_endpoints;
    struct path state_directory, signpost;

    /* The daemon that was named, or has been reached; NULL while there may be none at all. */
    const struct endpoint *_Atomic expected;

    /* The recorder's lock guards the rest. */
    struct run_id run;
    uint32_t rank_plus_one;
    char run_name[NAME_BUFFER_BYTES], program[NAME_BUFFER_BYTES];
    char framework[NAME_BUFFER_BYTES], framework_version[NAME_BUFFER_BYTES];
    char flags[ANNOTATION_MAX_BYTES + TEXT_OVERHANG_BYTES + 1];
};

struct settings *settings_get(void);

void settings_describe(struct settings *to, const struct xlact_process *process);

/* The message borrows from the settings. */
Wire__Process settings_process(const struct settings *from);
