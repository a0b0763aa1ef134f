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

const char *variable_find(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

/* Each cluster numbers its own jobs, and a job that is requeued keeps its number. */
static bool find_slurm_job(struct run_id *id)
{
    const char *job = variable_find("SLURM_JOB_ID"), *cluster = variable_find("SLURM_CLUSTER_NAME");
    const char *restarts = variable_find("SLURM_RESTART_COUNT");
    restarts = restarts && strcmp(restarts, "0") != 0 ? restarts : NULL;
    if (job)
        snprintf(id->text, sizeof id->text, "%s%s%s%s%s", job, restarts ? "-r" : "", restarts ?: "",
                 cluster ? "@" : "", cluster ?: "");
    return job;
}

static bool find_job(struct run_id *id)
{
    const char *job = variable_find("PBS_JOBID") ?: variable_find("LSB_JOBID");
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
    const char *given = variable_find("XLACT_RUN"), *made_up = variable_find(MADE_UP_RUN_VARIABLE);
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
    const char *number = variable_find("SLURM_JOB_ID");
    bool says_more = number && find_slurm_job(&job) && strcmp(job.text, id->text) == 0 &&
                     strcmp(number, id->text) != 0;
    return variable_find("XLACT_RUN_NAME") ?: says_more ? number : NULL;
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
        strcmp(variable_find("ENVIRONMENT") ?: "", "BATCH") == 0 && !variable_find("SLURM_STEP_ID");
    const char *text = variable_find("RANK") ?: variable_find("OMPI_COMM_WORLD_RANK") ?: variable_find("PMI_RANK");
    if (!text && !is_batch_script)
        text = variable_find("SLURM_PROCID");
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
