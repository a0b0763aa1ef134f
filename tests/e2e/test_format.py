"""A store's tables do not change without its format's number."""

import formats


def test_a_new_store_has_the_columns_of_its_format(daemon):
    assert daemon.sql("PRAGMA user_version") == [(max(formats.STORE),)]
    found = {
        table: {name for [name] in daemon.sql("SELECT name FROM pragma_table_info(?)", table)}
        for [table] in daemon.sql("SELECT name FROM sqlite_master WHERE type = 'table'")
    }
    assert found == formats.newest(formats.STORE), formats.CHANGED
