#include "proto/identity.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/cleanup.h"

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

bool recording_is_disabled(void)
{
    static const char *const off[] = {"", "0", "no", "false", "off"};
    const char *value = secure_getenv("XLACT_DISABLE");
    for (size_t i = 0; value && i < ARRAY_LENGTH(off); i++)
        if (strcasecmp(value, off[i]) == 0)
            return false;
    return value;
}
