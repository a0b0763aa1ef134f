#!/bin/bash
# Usage, as root, with an installed tree in PATH and PKG_CONFIG_PATH: xlact.sh store|follow N
# Records N workload events with a private xlactd.
# shellcheck source=/dev/null
. "$(dirname "$(realpath "$0")")/common.sh"

build() {
    local flags
    read -ra flags < <(pkg-config --cflags --libs xlact)
    "${CC:-cc}" -O2 -Wall -Wextra -o emit "$1/xlact_emit.c" "${flags[@]}"
}

start() {
    export XLACT_SOCKET=$PWD/socket
    mkdir store
    xlactd --socket "$XLACT_SOCKET" --db store/xlact.db 2>log &
    daemon=$!
    await "xlactd to start" xlact sync 2>/dev/null
}

store() {
    start
    emit "$1" >emitted
    figure_emitting "$1"

    timed count_by_name_s totals xlact query --count-by name -o csv
    timed last_100_s last xlact query -n 100 -o json
    timed substring_s found xlact query -g "$SUBSTRING"
    awk -F, '/^cluster_/ { print $2, $1 }' totals >counts
    verify "$1"
    figure_memory peak_bytes VmHWM "$daemon"
    sleep 1.5
    figure_memory resting_bytes VmRSS "$daemon"

    # A clean stop empties the write-ahead log, whose size does not depend on N.
    kill "$daemon"
    wait "$daemon"
    figure bytes_per_event "$(du -sB1 store | cut -f1) / $1"
}

follow() {
    start
    figure_delays "$1" xlact tail -n 0
}

main "$@"
