#!/bin/bash
# Usage, as root: journald.sh store|follow N
# Records N workload events with a private journald.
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
    daemon=$!
    await "journald to start" has_entry _TRANSPORT=driver
}

count_by_name() { read_journal -o cat | count_names; }

store() {
    local name count
    start_journald

    # One socket keeps order, so all events are readable once the last one is.
    emit "$1" >emitted
    read -r _ _ name count <emitted
    await "the last event" has_entry MESSAGE="$name" COMPILE_COUNT="$count"
    figure_emitting "$1"
    journalctl --sync

    timed count_by_name_s counts count_by_name
    timed last_100_s last read_journal -n 100 -o json _TRANSPORT=journal
    timed substring_s found read_journal -g "$SUBSTRING" -o cat
    verify "$1"
    figure_memory peak_bytes VmHWM "$daemon"
    sleep 1.5
    figure_memory resting_bytes VmRSS "$daemon"

    # Live files grow in 8 MiB steps; archiving gives the unused space back.
    journalctl --rotate
    journalctl --sync
    figure bytes_per_event "$(du -cB1 journal/*/system@*.journal | tail -n 1 | cut -f1) / $1"
}

follow() {
    start_journald
    figure_delays "$1" read_journal -f --no-tail -o cat _TRANSPORT=journal
}

main "$@"
