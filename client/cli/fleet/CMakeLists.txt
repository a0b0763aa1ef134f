target_sources(cli PRIVATE clickhouse.c columns.c pile.c schema.c upload.c)
