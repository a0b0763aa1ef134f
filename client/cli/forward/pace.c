#include "client/cli/forward/pace.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/identifier.h"
#include "base/journal.h"
#include "base/units.h"

enum {
    LINGER_S = 3,
    ATTEMPT_MIN_S = 10,
    DOUBLINGS_MAX = 7,
    RETRY_AFTER_MAX_S = 3600,
};

#define FIRST_WAIT_NS (250 * NS_PER_MS)
#define LOG_PERIOD_NS (600 * NS_PER_S)

static volatile sig_atomic_t stopping, linger_status;

static void on_stop(int number)
{
    if (!stopping)
        alarm(LINGER_S);
    stopping = true;
}

/* A request that hangs is given up as a crash would give it up. */
static void on_alarm(int number)
{
    static const char silence[] = "xlact: the far end does not answer\n";
    if (!stopping)
        (void)!write(STDERR_FILENO, silence, sizeof silence - 1);
    _exit(stopping ? linger_status : EXIT_FAILURE);
}

void pace_catch_stops(int status)
{
    linger_status = status;
    signal(SIGALRM, on_alarm);
    signal(SIGTERM, on_stop);
    if (signal(SIGINT, on_stop) == SIG_IGN)
        signal(SIGINT, SIG_IGN);
}

bool pace_is_stopping(void)
{
    return stopping;
}

void pace_begin_attempt(const struct pace *pace)
{
    if (pace->patience_us && !stopping)
        alarm((unsigned)MAX(pace->patience_us / US_PER_S, ATTEMPT_MIN_S));
}

void pace_end_attempt(void)
{
    if (!stopping)
        alarm(0);
}

int64_t pace_jitter(int64_t duration_ns)
{
    return duration_ns / 4 * 3 + (int64_t)(identifier_new() % (uint64_t)(duration_ns / 2 + 1));
}

bool pace_sleep(int64_t duration_ns)
{
    struct timespec left = timespec_of(MAX(duration_ns, 0));
    while (!stopping && nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
    return !stopping;
}

/* However often the far end comes and goes, that is two lines in ten minutes. */
static void log_failure(struct pace *pace, int r, const struct error *error)
{
    if (monotonic_ns() < pace->next_log_ns)
        return;
    pace->next_log_ns = monotonic_ns() + LOG_PERIOD_NS;
    pace->logged = true;
    journal_say(r == -EKEYREJECTED ? LOG_ERR : LOG_WARNING, "%s; trying again", error->text);
}

int pace_back_off(struct pace *pace, int r, int64_t least_s, struct error *error)
{
    if (stopping)
        return fail(error, -EINTR, "stopped");
    if (pace->failures == 0)
        pace->since_ns = monotonic_ns();
    int64_t least_ns = MIN(least_s, RETRY_AFTER_MAX_S) * NS_PER_S;
    int64_t wait_ns = least_ns + pace_jitter(FIRST_WAIT_NS << MIN(pace->failures, DOUBLINGS_MAX));
    pace->failures++;

    if (pace->patience_us) {
        int64_t left_ns = pace->since_ns + pace->patience_us * NS_PER_US - monotonic_ns();
        if (r == -EKEYREJECTED || left_ns <= least_ns)
            return r;
        wait_ns = MIN(wait_ns, left_ns);
    }
    log_failure(pace, r, error);
    return pace_sleep(wait_ns) ? 0 : fail(error, -EINTR, "stopped");
}

void pace_succeed(struct pace *pace)
{
    if (pace->logged)
        journal_say(LOG_NOTICE, "forwarding again after %s",
                    say_duration((monotonic_ns() - pace->since_ns) / NS_PER_US).text);
    pace->failures = 0;
    pace->logged = false;
}
