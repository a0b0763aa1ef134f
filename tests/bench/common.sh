#!/bin/bash
# Sourced by xlact.sh, lttng.sh and journald.sh, which each define build and measure.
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

# verify N: checks the files "counts" and "last".
verify() {
    local stored
    stored=$(awk '{ s += $1 } END { printf "%.0f", s }' counts)
    ((stored == $1)) || die "stored $stored of $1 events"
    (($(wc -l <last) == ($1 < 100 ? $1 : 100))) || die "could not read the last events"
}

# report N EMIT_NS BYTES, then the times of: first emit, all stored, and the
# start and end of each of the two queries.
report() {
    echo "$*" | awk '{
        printf "{\"emit_ns\": %.1f, \"stored_per_s\": %.0f, \"bytes_per_event\": %.1f, ", $2, $1 / ($5 - $4), $3 / $1
        printf "\"count_by_name_s\": %.4f, \"last_100_s\": %.4f}\n", $7 - $6, $9 - $8 }'
}

cleanup() {
    local pid
    for pid in $(jobs -p); do kill -KILL "$pid" || true; done
    wait 2>/dev/null
    rm -rf "$work"
}

# Runs "build SOURCE_DIR" in a temporary directory, then "measure N" there as
# PID 1 of new mount, network and PID namespaces. However that process ends,
# the kernel ends every daemon it started.
main() {
    if [[ ${1-} == --inside && $$ == 1 ]]; then
        mount -t tmpfs tmpfs /run
        mount -t tmpfs tmpfs /dev/shm
        measure "$2"
        return
    fi
    [[ $# == 1 && $1 =~ ^[1-9][0-9]*$ ]] || die "usage: ${0##*/} N"
    ((EUID == 0)) || die "needs root, to create namespaces"
    local self
    self=$(realpath "$0")
    work=$(realpath "$(mktemp -d)")
    trap cleanup EXIT
    trap 'exit 1' HUP INT TERM
    cd "$work"
    build "${self%/*}" >&2
    setpriv --pdeathsig KILL unshare --mount --net --pid --mount-proc --kill-child \
        bash "$self" --inside "$1" &
    wait $!
}
