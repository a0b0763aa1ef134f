#include "proto/identity.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/cleanup.h"
#include "proto/moves.h"
#include "proto/torchrun.h"

enum {
    RANK_MAX_DIGITS = 18,
};

/* NULL if it is empty. */
static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

const char *first_variable(const char *const *names)
{
    const char *value = NULL;
    for (; *names && !value; names++)
        value = variable(*names);
    return value;
}

/* Each cluster numbers its own jobs, and a job that is requeued keeps its number. */
static bool find_slurm_job(struct run_id *id)
{
    const char *job = variable("SLURM_JOB_ID"), *cluster = variable("SLURM_CLUSTER_NAME");
    const char *restarts = variable("SLURM_RESTART_COUNT");
    restarts = restarts && strcmp(restarts, "0") != 0 ? restarts : NULL;
    if (job)
        snprintf(id->text, sizeof id->text, "%s%s%s%s%s", job, restarts ? "-r" : "", restarts ?: "",
                 cluster ? "@" : "", cluster ?: "");
    return job;
}

static bool find_job(struct run_id *id)
{
    const char *job = variable("PBS_JOBID") ?: variable("LSB_JOBID");
    if (job)
        snprintf(id->text, sizeof id->text, "%s", job);
    return find_slurm_job(id) || job;
}

bool is_in_batch_job(void)
{
    return find_job(&(struct run_id){0});
}

struct run_id run_id_find(uint64_t random)
{
    struct run_id id = {0};
    const char *given = variable("XLACT_RUN"), *made_up = variable(MADE_UP_RUN_VARIABLE);
    bool has_job = find_job(&id);

    /* An id that was made up outside a scheduler's job has reached all of its nodes. */
    if (given && made_up && strcmp(given, made_up) == 0 && !has_job && torchrun_has_other_nodes()) {
        torchrun_find_run(id.text, sizeof id.text);
        moves_tell(made_up, &id);
    } else if (given) {
        snprintf(id.text, sizeof id.text, "%s", given);
    } else if (!has_job && !torchrun_find_run(id.text, sizeof id.text)) {
        snprintf(id.text, sizeof id.text, "%012" PRIx64, random >> 16);
        id.is_made_up = true;
    }
    return id;
}

const char *run_name_find(const struct run_id *id)
{
    struct run_id job;
    const char *number = variable("SLURM_JOB_ID");
    bool says_more = number && find_slurm_job(&job) && strcmp(job.text, id->text) == 0 &&
                     strcmp(number, id->text) != 0;
    return variable("XLACT_RUN_NAME") ?: says_more ? number : NULL;
}

int64_t rank_parse(const char *text)
{
    if (!text || !*text || text[strspn(text, "0123456789")] || strlen(text) > RANK_MAX_DIGITS)
        return -1;
    int64_t rank = strtoll(text, NULL, 10);
    return rank < UINT32_MAX ? rank : -1;
}

int64_t rank_find(void)
{
    /* A batch script has SLURM_PROCID=0, and is no task of a step. */
    bool is_batch_script =
        strcmp(variable("ENVIRONMENT") ?: "", "BATCH") == 0 && !variable("SLURM_STEP_ID");
    const char *text = variable("RANK") ?: variable("OMPI_COMM_WORLD_RANK") ?: variable("PMI_RANK");
    if (!text && !is_batch_script)
        text = variable("SLURM_PROCID");
    return rank_parse(text);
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
