target_sources(cli PRIVATE
    advice.c buckets.c budget.c cache_misses.c causes.c comparison.c findings.c functions.c
    ordering.c padding.c pass_times.c pending.c remarks.c rival.c run_facts.c scope_tree.c scopes.c
    shared_cache.c signatures.c spans.c stragglers.c study.c workers.c)
