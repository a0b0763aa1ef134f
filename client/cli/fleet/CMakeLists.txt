# The fleet's store in ClickHouse.
