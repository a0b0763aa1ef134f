"""The columns of each format that has been written to someone's disk or ClickHouse.

CONTRIBUTING.md says what a new column needs. An entry here changes only until it is released.
"""

CHANGED = "the columns have changed: see 'A field of an event' in CONTRIBUTING.md"

STORE = {
    1: {
        "store": "id",
        "process": """id next_seq state started_us ended_us exit_status evicted dropped_min inferred
            producer uid pid rank run run_name host program framework framework_version flags
            command""",
        "subject": """id process first_seq first_us total_count total_compile_time_us kind name site
            used_persistent_cache cluster_name definition eager signature cause detail changes
            phases cache_key not_cached warning debug_information global_jit_level
            cpu_global_jit_enabled clusters unclustered_op_histogram exclusions pipeline dump error
            registry""",
        "registry": "id uid digest json",
        "scope": "id process tid annotation module",
        "event": "id subject_back scope_back seq_delta time_delta_us measure1 measure2 measure3",
        "part": "block process uid last_id events dropped bytes min_us max_us aged_from_us",
        "account": "uid events bytes processes incomplete dropped evicted evicted_through",
        "jit_level_name": "level name",
    },
}

FLEET = {
    1: {
        "events": """id producer seq time_us kind run host tid uid annotation name site
            compile_count compile_time_us cumulative_compile_time_us used_persistent_cache
            cluster_name definition eager signature cause detail changes phases cache_key not_cached
            warning debug_information count global_jit_level cpu_global_jit_enabled
            clustered_node_count unclustered_node_count clusters unclustered_op_histogram exclusions
            pipeline module duration_us nested_us changed dump error single_gpu_jit_level
            general_jit_level cpu_needs_opt_in registry dropped cluster_count arrived""",
        "processes": """producer time_us run host rank pid uid program framework duration_us dropped
            run_name framework_version flags command state exit_status evicted version arrived""",
    },
}


def newest(formats):
    return {table: set(columns.split()) for table, columns in formats[max(formats)].items()}
