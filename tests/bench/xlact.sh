#!/bin/bash
# Usage, as root, with an installed tree in PATH and PKG_CONFIG_PATH: xlact.sh N
# Records N workload events with a private xlactd and prints one line of JSON.
# shellcheck source=/dev/null
. "$(dirname "$(realpath "$0")")/common.sh"

build() {
    local flags
    read -ra flags < <(pkg-config --cflags --libs xlact)
    "${CC:-cc}" -O2 -Wall -Wextra -o emit "$1/xlact_emit.c" "${flags[@]}"
}

measure() {
    local n=$1 first emit_ns stored t0 t1 t2
    export XLACT_SOCKET=$PWD/socket
    mkdir store
    xlactd --socket "$XLACT_SOCKET" --db store/xlact.db 2>log &
    await "xlactd to start" xlact sync 2>/dev/null

    ./emit "$n" >emitted
    stored=$EPOCHREALTIME
    read -r first emit_ns <emitted

    t0=$EPOCHREALTIME
    xlact query --count-by name -o csv >totals
    t1=$EPOCHREALTIME
    xlact query -n 100 -o json >last
    t2=$EPOCHREALTIME
    awk -F, '/^cluster_/ { print $2, $1 }' totals >counts
    verify "$n"

    # A clean stop empties the write-ahead log, whose size does not depend on N.
    kill $!
    wait $!
    report "$n" "$emit_ns" "$(du -sB1 store | cut -f1)" "$first" "$stored" "$t0" "$t1" "$t1" "$t2"
}

main "$@"
