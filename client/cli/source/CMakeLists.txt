target_sources(cli PRIVATE
    bookmark.c braid.c copy.c delivery.c halves.c merger.c personal.c remote.c selection.c source.c
    strand.c)
