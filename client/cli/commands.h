/* The commands. Each gets its own name as argv[0], and returns the exit status. */
#pragma once

#include "client/cli/common/command.h"

#define COMMANDS(X)                                                          \
    X(run, "Record a command and its children as one run")                   \
    X(query, "Show stored events, or count them by a field")                 \
    X(tail, "Show events as they are stored")                                \
    X(runs, "List runs, with how much of each went to compiling")            \
    X(report, "Say whether compilation is a problem, and what to fix first") \
    X(why, "Say why functions recompiled, and what to do")                   \
    X(top, "Show what is compiling now: is a job hung, or compiling?")       \
    X(diff, "Say what changed between two runs")                             \
    X(check, "Fail if a run is over a budget")                               \
    X(clusters, "Say what was clustered, what was left out, and why")        \
    X(ops, "Say which ops can be compiled, and for which types")             \
    X(passes, "Say where compile time went")                                 \
    X(sql, "Run a SELECT on the events")                                     \
    X(export, "Write events to a store's file, or as a Perfetto trace")      \
    X(import, "Add exported events to a store")                              \
    X(forward, "Send events on to ClickHouse or OpenTelemetry")              \
    X(doctor, "Say why nothing is recorded, or nothing is compiled")         \
    X(status, "Say whether the daemon is well, and what it has lost")        \
    X(metrics, "Print or serve metrics for Prometheus")                      \
    X(sync, "Wait until all that the daemon has received is stored")         \
    X(vacuum, "Give disk space back")

#define DECLARE(name, summary) int command_##name(int argc, char **argv);
COMMANDS(DECLARE)
#undef DECLARE
