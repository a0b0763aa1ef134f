#!/bin/bash
# Usage, as root: journald.sh N
# Records N workload events with a private journald and prints one line of JSON.
# shellcheck source=/dev/null
. "$(dirname "$(realpath "$0")")/common.sh"

read_journal() { journalctl --quiet --no-pager --directory=journal "$@"; }
has_entry() { [[ -n $(read_journal -n 1 -o cat "$@" 2>/dev/null) ]]; }

build() {
    "${CC:-cc}" -O2 -Wall -Wextra -o emit "$1/journald_emit.c" -lsystemd
}

start_journald() {
    local caps=-audit_control,-audit_read,-audit_write
    mkdir journal
    systemd-id128 new >machine-id
    mount --bind machine-id /etc/machine-id
    mount -t tmpfs tmpfs /var/log
    mount -t tmpfs tmpfs /etc/systemd
    mkdir -p /var/log/journal /run/systemd/journal /etc/systemd/journald.conf.d
    mount --bind journal /var/log/journal
    touch /run/systemd/journal/flushed
    echo 512 >/proc/sys/net/unix/max_dgram_qlen
    cat >/etc/systemd/journald.conf.d/zz-peer.conf <<CONF
[Journal]
Storage=persistent
SplitMode=none
Seal=no
RateLimitIntervalSec=0
RateLimitBurst=0
SystemMaxUse=16G
SystemMaxFileSize=128M
ForwardToSyslog=no
ForwardToWall=no
ReadKMsg=no
Audit=no
CONF
    SYSTEMD_LOG_TARGET=console SYSTEMD_LOG_LEVEL=warning \
        setpriv --bounding-set="$caps" --inh-caps="$caps" /lib/systemd/systemd-journald >&2 &
    await "journald to start" has_entry _TRANSPORT=driver
}

measure() {
    local n=$1 first emit_ns name count stored bytes t0 t1 t2
    start_journald

    # One socket keeps order, so all events are readable once the last one is.
    ./emit "$n" >emitted
    read -r first emit_ns name count <emitted
    await "the last event" has_entry MESSAGE="$name" COMPILE_COUNT="$count"
    stored=$EPOCHREALTIME
    journalctl --sync

    t0=$EPOCHREALTIME
    read_journal -o cat | count_names >counts
    t1=$EPOCHREALTIME
    read_journal -n 100 -o json _TRANSPORT=journal >last
    t2=$EPOCHREALTIME
    verify "$n"

    # Live files grow in 8 MiB steps; archiving gives the unused space back.
    journalctl --rotate
    journalctl --sync
    bytes=$(du -cB1 journal/*/system@*.journal | tail -n 1 | cut -f1)
    report "$n" "$emit_ns" "$bytes" "$first" "$stored" "$t0" "$t1" "$t1" "$t2"
}

main "$@"
