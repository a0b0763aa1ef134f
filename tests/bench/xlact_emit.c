#include <xlact.h>

#include "emitter.h"

static inline void record(const struct workload_event *event)
{
    if (event->annotation_changed) {
        xlact_annotation_pop(0);
        xlact_annotation_push(event->annotation);
    }
    xlact_broadcast_compilation(
        &(struct xlact_compilation){.name = event->name,
                                    .compile_count = event->compile_count,
                                    .compile_time_us = event->compile_time_us,
                                    .cumulative_compile_time_us = event->cumulative_compile_time_us,
                                    .used_persistent_cache = event->used_persistent_cache});
}

int main(int argc, char **argv)
{
    emit(argc, argv, record);
    return xlact_flush(60000) != 0;
}
