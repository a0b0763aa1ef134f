target_sources(cli PRIVATE
    advice.c buckets.c cache_misses.c causes.c functions.c padding.c scopes.c signatures.c)
