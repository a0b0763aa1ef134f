/* One compilation with all that the library has to say of it, for the daemon and for listeners. */
#pragma once

#include "client/lib/explain/history.h"
#include "proto/frame.h"

enum {
    OUTCOME_MAX_ENTRIES = 32, /* of its phases, and of the parts of its key */
};

/* It points into itself, and borrows from the event that it was made of. */
struct explanation {
    struct xlact_compilation event;
    Compiler__Explanation message;
    struct xlact_remark storm; /* to broadcast next, if it has a warning */
    bool is_trace;

    struct verdict verdict;
    char detail[ANNOTATION_MAX_BYTES], signature[MESSAGE_MAX_BYTES];
    char storm_text[ANNOTATION_MAX_BYTES + 256];
    Compiler__Change changes[CHANGES_MAX], *change_list[CHANGES_MAX];
    Compiler__Phase phases[OUTCOME_MAX_ENTRIES], *phase_list[OUTCOME_MAX_ENTRIES];
    Compiler__KeyPart key_parts[OUTCOME_MAX_ENTRIES], *key_part_list[OUTCOME_MAX_ENTRIES];
};

/*
 * Adds the compilation to the history. Returns 0; or, with `*made` NULL, -ENOMEM, or -EINVAL
 * for a NULL array or an outcome past the limit. free() releases it.
 */
int explanation_new(const struct xlact_compilation *event, bool is_trace,
                    struct explanation **made);
