#include "proto/torchrun.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/hash.h"

#define RUN_VARIABLE "TORCHELASTIC_RUN_ID"

enum {
    UUID_LENGTH = 36,
    STAT_FIELDS_BEFORE_START = 19, /* after the name */
    WINDOW_S = 60,
    KEY_DIGITS = 8,
    MINUTE_DIGITS = 8, /* until 2160 */
};

DEFINE_AUTO(FILE *, fclose)

static const char *variable(const char *name)
{
    return secure_getenv(name) ?: "";
}

static uint64_t digest(const char *text, size_t length, uint64_t earlier)
{
    return XXH3_64bits_withSeed(text, length, earlier);
}

static FILE *open_of_process(pid_t pid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);
    return fopen(path, "re");
}

static bool is_in_launch(pid_t pid)
{
    AUTO(fclose) FILE *file = open_of_process(pid, "environ");
    AUTO(free) char *entry = NULL;
    for (size_t capacity = 0; file && getdelim(&entry, &capacity, '\0', file) > 0;)
        if (strncmp(entry, RUN_VARIABLE "=", strlen(RUN_VARIABLE "=")) == 0)
            return true;
    return false;
}

/*
 * The nodes start their workers together, as the rendezvous ends, and each worker leads a session.
 * So its start is the launch's, however late it imports a framework or starts a child.
 */
static int64_t worker_start_s(void)
{
    pid_t leader = getsid(0);
    AUTO(fclose) FILE *file = open_of_process(is_in_launch(leader) ? leader : getpid(), "stat");
    char stat[1024] = "";
    const char *at = file && fread(stat, 1, sizeof stat - 1, file) ? strrchr(stat, ')') : NULL;
    for (int i = 0; at && i <= STAT_FIELDS_BEFORE_START; i++)
        at = strchr(at + 1, ' ');
    if (!at)
        return realtime_ns() / NS_PER_S;
    int64_t since_boot_ns = strtoll(at, NULL, 10) * (NS_PER_S / sysconf(_SC_CLK_TCK));
    return (realtime_ns() - clock_ns(CLOCK_BOOTTIME) + since_boot_ns) / NS_PER_S;
}

bool torchrun_has_other_nodes(void)
{
    return *variable(RUN_VARIABLE) && strcmp(variable("GROUP_WORLD_SIZE"), "1") != 0;
}

bool torchrun_find_run(char *id, size_t capacity)
{
    const char *given = variable(RUN_VARIABLE);
    if (!*given)
        return false;

    /* A node's logs are in a directory of a random name, which has one for each attempt. */
    const char *logs = variable("TORCHELASTIC_ERROR_FILE"), *attempt = NULL;
    for (const char *at = logs; (at = strstr(at, "/attempt_")); at++)
        attempt = at;
    if (attempt && !torchrun_has_other_nodes()) {
        snprintf(id, capacity, "%012" PRIx64, digest(logs, (size_t)(attempt - logs), 0) >> 16);
        return true;
    }
    if (strlen(given) == UUID_LENGTH && !given[strspn(given, "0123456789abcdefABCDEF-")]) {
        snprintf(id, capacity, "%s", given);
        return true;
    }

    /* Nothing else that the nodes share is new for each launch. Their restart counts differ. */
    static const char *const shared[] = {RUN_VARIABLE, "MASTER_ADDR", "MASTER_PORT", "WORLD_SIZE"};
    uint64_t key = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(shared); i++)
        key = digest(variable(shared[i]), strlen(variable(shared[i])), key);
    snprintf(id, capacity, "%08" PRIx64 "-%" PRId64, key >> 32, worker_start_s() / WINDOW_S);
    return true;
}

bool torchrun_shift_id(const char *id, int minutes, char shifted[static TORCHRUN_DATED_ID_BYTES])
{
    if (strspn(id, "0123456789abcdef") != KEY_DIGITS || id[KEY_DIGITS] != '-')
        return false;
    const char *minute = id + KEY_DIGITS + 1;
    if (*minute == '0' || strspn(minute, "0123456789") != MINUTE_DIGITS || minute[MINUTE_DIGITS])
        return false;
    snprintf(shifted, TORCHRUN_DATED_ID_BYTES, "%.*s-%d", KEY_DIGITS, id,
             (int)strtol(minute, NULL, 10) + minutes);
    return true;
}
