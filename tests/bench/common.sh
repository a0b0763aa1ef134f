#!/bin/bash
# Sourced by xlact.sh, lttng.sh and journald.sh, which each define build, store and follow.
# Those two print lines of a figure's name and its value.
set -euo pipefail
export LC_ALL=C

die() { echo "${0##*/}: $*" >&2; exit 1; }

# Reads one event name per line; writes "count name" lines.
count_names() { awk '/^cluster_/ { c[$0]++ } END { for (k in c) print c[k], k }'; }

# await WHAT COMMAND...: retries the command for up to 10 s.
await() {
    local deadline=$((SECONDS + 10))
    until "${@:2}"; do
        ((SECONDS < deadline)) || die "timed out waiting for $1"
        sleep 0.002
    done
}

# figure NAME EXPRESSION
figure() { awk "BEGIN { printf \"$1 %.9g\\n\", $2 }"; }

# timed NAME FILE COMMAND...: the seconds that it takes to write its output to the file.
timed() {
    local start=$EPOCHREALTIME
    "${@:3}" >"$2"
    figure "$1" "$EPOCHREALTIME - $start"
}

# figure_memory NAME KEY PID...: one of the sizes in /proc/PID/status, summed.
figure_memory() {
    local pid kib=0
    for pid in "${@:3}"; do
        ((kib += $(awk "/^$2:/ { print \$2 }" "/proc/$pid/status")))
    done
    figure "$1" "$kib * 1024"
}

# figure_emitting N: when all are stored, from what ./emit wrote to "emitted".
figure_emitting() {
    local stored=$EPOCHREALTIME first emit_ns
    read -r first emit_ns _ <emitted
    figure emit_ns "$emit_ns"
    figure stored_per_s "$1 / ($stored - $first)"
}

# One name in 200 has it, though not at its start.
SUBSTRING=r_137

# verify N: checks the files "counts", "last" and "found".
verify() {
    local stored
    stored=$(awk '{ s += $1 } END { printf "%.0f", s }' counts)
    ((stored == $1)) || die "stored $stored of $1 events"
    (($(wc -l <last) == ($1 < 100 ? $1 : 100))) || die "could not read the last events"
    (($(wc -l <found) == $(awk "/$SUBSTRING/ { s += \$1 } END { print s + 0 }" counts))) ||
        die "could not find the substring"
}

# figure_delays N LISTENER...: the listener prints a line for each event that emit() records. It has
# a second to start, and the first tenth of the events are for warming up.
figure_delays() {
    { "${@:2}" || true; } | ./arrivals "$1" >heard &
    sleep 1
    emit "$1" 1000 >said
    await "the listener" has_heard "$1"
    paste said heard | awk "NR > $1 / 10 { print \$2 - \$1 }" | sort -g >delays
    awk '{ d[NR] = $1 } END { print "delay_p50_s", d[int(NR * 0.5)]; print "delay_p99_s", d[int(NR * 0.99)] }' delays
}

has_heard() { (($(wc -l <heard) == $1)); }
emit() { ./emit "$@"; }

cleanup() {
    local pid
    for pid in $(jobs -p); do kill -KILL "$pid" || true; done
    wait 2>/dev/null
    rm -rf "$work"
}

# Runs "build SOURCE_DIR" in a temporary directory, then "store N" or "follow N" there as
# PID 1 of new mount, network and PID namespaces. However that process ends,
# the kernel ends every daemon it started.
main() {
    if [[ ${1-} == --inside && $$ == 1 ]]; then
        mount -t tmpfs tmpfs /run
        mount -t tmpfs tmpfs /dev/shm
        "$2" "$3"
        return
    fi
    [[ $* =~ ^(store|follow)\ [1-9][0-9]*$ ]] || die "usage: ${0##*/} store|follow N"
    ((EUID == 0)) || die "needs root, to create namespaces"
    local self
    self=$(realpath "$0")
    work=$(realpath "$(mktemp -d)")
    trap cleanup EXIT
    trap 'exit 1' HUP INT TERM
    cd "$work"
    "${CC:-cc}" -O2 -o arrivals "${self%/*}/arrivals.c"
    build "${self%/*}" >&2
    setpriv --pdeathsig KILL unshare --mount --net --pid --mount-proc --kill-child \
        bash "$self" --inside "$@" &
    wait $!
}
