#include "client/tensorflow/passes.h"

#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "client/tensorflow/cxx.h"
#include "client/tensorflow/hooks.h"
#include "client/tensorflow/tensorflow.pb-c.h"

enum {
    DEPTH_MAX = 64,
    MODULE_MAX_BYTES = 1 << 16,
    VTABLE_HEADER_WORDS = 2,
};

struct module {
    const void *const *vtable;
    struct cxx_string name;
};

struct status_or_record {
    status_word status;
    const void *record; /* written only if the status is OK */
};

static void (*open_record)(void *metadata);
static status_word *(*close_record)(status_word *result, void *metadata);
static void (*get_record)(struct status_or_record *result, void *metadata);
static cxx_byte_size *record_bytes;
static const void *const *module_vtable;

uint64_t passes_metadata_offset;

/* A pass that fails is never closed. So this is a ring, in which such passes are overwritten. */
static _Thread_local struct running {
    struct open_pass {
        const void *record;
        int64_t nested_us;
    } ring[DEPTH_MAX];
    size_t depth;
} running;

static struct open_pass *at_depth(size_t depth)
{
    return &running.ring[depth % DEPTH_MAX];
}

static const void *current_record(void *metadata)
{
    struct status_or_record result = {0};
    CXX_CALL(get_record, &result, metadata);
    return result.record;
}

static const struct module *module_at(const void *metadata, size_t offset)
{
    const struct module *module = (const void *)((const char *)metadata - offset);
    return module->vtable == module_vtable + VTABLE_HEADER_WORDS ? module : NULL;
}

static const char *module_name(const void *metadata)
{
    for (size_t offset = 0; !passes_metadata_offset && offset < MODULE_MAX_BYTES;
         offset += sizeof(void *))
        if (module_at(metadata, offset))
            passes_metadata_offset = offset;
    const struct module *module = module_at(metadata, passes_metadata_offset);
    return module ? module->name.text : NULL;
}

/*
 * Closes the pass, and any inside it that failed, and returns the time of the passes inside it.
 * A pass that replaces its module ends with a copy of its record, and counts as the innermost.
 */
static int64_t leave(const void *record, int64_t duration_us)
{
    if (running.depth == 0)
        return 0;
    size_t inside = 0, kept = MIN(running.depth, DEPTH_MAX);
    while (inside < kept && at_depth(running.depth - inside)->record != record)
        inside++;

    int64_t nested_us = 0;
    for (size_t i = 0; i <= inside % kept; i++)
        nested_us += at_depth(running.depth--)->nested_us;
    at_depth(running.depth)->nested_us += duration_us;
    return MIN(nested_us, duration_us);
}

static void pass_begins(void *metadata)
{
    open_record(metadata);
    *at_depth(++running.depth) = (struct open_pass){current_record(metadata)};
}

static status_word *pass_ends(status_word *result, void *metadata)
{
    const void *record = current_record(metadata);
    CXX_CALL(close_record, result, metadata);

    AUTO(cxx_converted)
    Tf__Pass *pass = record ? cxx_convert(record, record_bytes, &tf__pass__descriptor) : NULL;
    if (!pass || strcmp(pass->name, "pipeline-start") == 0) {
        leave(record, 0);
        return result;
    }
    /* XLA reads the wall clock, which can be set back. */
    int64_t duration_us = MAX(pass->end_us - pass->start_us, 0);
    deliver_pass(&(struct xlact_pass_event){
        .name = pass->name,
        .pipeline = pass->pipeline,
        .module = module_name(metadata),
        .duration_us = duration_us,
        .nested_us = leave(record, duration_us),
        .changed = pass->changed,
        .dump = pass->n_dumps ? pass->dumps[0] : NULL,
    });
    return result;
}
CXX_DEFINE_ENTRY(pass_ends);

struct symbol passes_symbols[] = {
    {"_ZN3xla17HloModuleMetadata15RecordPassStartEv", &open_record, pass_begins},
    {"_ZN3xla17HloModuleMetadata13RecordPassEndEv", &close_record, CXX_ENTRY(pass_ends)},
    {"_ZN3xla17HloModuleMetadata25GetCurrentHloPassMetadataEv", &get_record},
    {"_ZNK3xla15HloPassMetadata12ByteSizeLongEv", &record_bytes},
    {"_ZTVN3xla9HloModuleE", &module_vtable},
    {CXX_SERIALIZE},
    {0},
};
