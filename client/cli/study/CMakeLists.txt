target_sources(cli PRIVATE
    advice.c buckets.c budget.c cache_misses.c causes.c comparison.c findings.c functions.c padding.c
    pass_times.c pending.c remarks.c rival.c run_facts.c scope_tree.c scopes.c signatures.c spans.c study.c)
