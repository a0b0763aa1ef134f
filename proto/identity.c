#include "proto/identity.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

const char *first_variable(const char *const *names)
{
    for (; *names; names++) {
        const char *value = secure_getenv(*names);
        if (value && *value)
            return value;
    }
    return NULL;
}

struct run_id run_id_find(uint64_t random)
{
    static const char *const sources[] = {"XLACT_RUN", "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID",
                                          NULL};
    const char *given = first_variable(sources);
    struct run_id id;
    if (given)
        snprintf(id.text, sizeof id.text, "%s", given);
    else
        snprintf(id.text, sizeof id.text, "%012" PRIx64, random >> 16);
    return id;
}
