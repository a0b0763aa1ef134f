/* LTTng-UST tracepoint provider for one workload event. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER peer
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_tp.h"

#if !defined(LTTNG_TP_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define LTTNG_TP_H

#include "workload.h"
#include <lttng/tracepoint.h>

LTTNG_UST_TRACEPOINT_EVENT(
    peer, compile, LTTNG_UST_TP_ARGS(const struct workload_event *, e),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_string(name, e->name) lttng_ust_field_string(
        annotation, e->annotation) lttng_ust_field_integer(int32_t, compile_count, e->compile_count)
                            lttng_ust_field_integer(int64_t, compile_time_us, e->compile_time_us)
                                lttng_ust_field_integer(int64_t, cumulative_compile_time_us,
                                                        e->cumulative_compile_time_us)
                                    lttng_ust_field_integer(uint8_t, used_persistent_cache,
                                                            e->used_persistent_cache)))

#endif

#include <lttng/tracepoint-event.h>
