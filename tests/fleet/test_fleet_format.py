"""A fleet's tables do not change without its format's number."""

from fleets import forward

import formats
import wire
from examples import ROOT


def test_a_new_fleet_has_the_columns_of_its_format(daemon, clickhouse, database, fleet_url):
    wire.record(daemon, wire.compilation("f"))
    forward(daemon, fleet_url)
    found = {
        table: {name for name, *_ in clickhouse.rows(f"DESCRIBE {database}.{table}")}
        for [table] in clickhouse.rows(f"SHOW TABLES FROM {database}")
    }
    assert found == formats.newest(formats.FLEET), formats.CHANGED
    assert f"fleet format {max(formats.FLEET)}" in (ROOT / "docs/fleet.md").read_text()
