"""Hosts that forward to a fleet, and the one local store that its answers are held against."""

from harness import json_lines

ALL_KINDS = "kind!="


def host(machine, name):
    """A daemon that takes itself to be on a host of that name."""
    wrapper = ["unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', name]
    return machine.daemon(name=name, wrapper=wrapper)


def forward(daemon, url, *flags, **options):
    daemon.xlact("sync")
    return daemon.xlact("forward", "--clickhouse", url, "--once", *flags, **options)


def imported(*daemons):
    """The flags that read all of their events from one store."""
    directory = daemons[0].machine.directory
    for daemon in daemons:
        daemon.xlact("export", directory / f"{daemon.db.stem}.sqlite")
    exports = [directory / f"{daemon.db.stem}.sqlite" for daemon in daemons]
    daemons[0].xlact("import", "--db", directory / "whole.db", *exports)
    return ["--db", directory / "whole.db"]


def rows(client, *arguments):
    """Without `id`, which is a place in one store."""
    found = json_lines(client.xlact(*arguments, "-o", "json").stdout)
    return [{key: value for key, value in row.items() if key != "id"} for row in found]
