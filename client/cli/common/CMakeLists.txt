target_sources(cli PRIVATE jit_level.c pile.c publish.c table.c terminal.c)
