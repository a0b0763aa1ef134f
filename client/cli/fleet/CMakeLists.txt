target_sources(cli PRIVATE answer.c clickhouse.c columns.c directory.c fleet.c runs.c schema.c
    upload.c where.c)
