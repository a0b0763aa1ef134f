#include "proto/event.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/timestamp.h"
#include "base/units.h"
#include "proto/compiler.pb-c.h"

static const ProtobufCEnumValue kind_values[KIND_COUNT] = {
    {.name = "unknown", .value = KIND_UNKNOWN},
    {.name = "compilation", .value = KIND_COMPILATION},
    {.name = "remark", .value = KIND_REMARK},
    {.name = "clustering", .value = KIND_CLUSTERING},
    {.name = "loss", .value = KIND_LOSS},
    {.name = "pass", .value = KIND_PASS},
    {.name = "registry", .value = KIND_REGISTRY},
    {.name = "jit_level", .value = KIND_JIT_LEVEL},
    {.name = "hook", .value = KIND_HOOK},
    {.name = "compilation_start", .value = KIND_COMPILATION_START},
};
static const ProtobufCEnumDescriptor kinds = {.n_values = KIND_COUNT, .values = kind_values};

static const ProtobufCEnumValue state_values[] = {
    {.name = "running", .value = PROCESS_RUNNING},
    {.name = "complete", .value = PROCESS_COMPLETE},
    {.name = "incomplete", .value = PROCESS_INCOMPLETE},
};
static const ProtobufCEnumDescriptor states = {.n_values = ARRAY_LENGTH(state_values),
                                               .values = state_values};

#define MEASURE_OF(type, kind, slot) type, HOME_EVENT, .measure = {(kind), (slot)}
#define MEASURE(kind, slot) MEASURE_OF(TYPE_INTEGER, kind, slot)
#define LEVEL(slot) \
    MEASURE_OF(TYPE_ENUM, KIND_JIT_LEVEL, slot), .choices = &xla__global_jit_level__descriptor

// clang-format off
const struct field fields[N_FIELDS] = {
    [FIELD_ID] = {"id", TYPE_INTEGER, HOME_EVENT},
    [FIELD_PRODUCER] = {"producer", TYPE_HEX, HOME_PROCESS},
    [FIELD_SEQ] = {"seq", TYPE_INTEGER, HOME_EVENT},
    [FIELD_TIME] = {"time", TYPE_TIME, HOME_EVENT},
    [FIELD_KIND] = {"kind", TYPE_ENUM, HOME_SUBJECT, .choices = &kinds},
    [FIELD_RUN] = {"run", TYPE_TEXT, HOME_PROCESS},
    [FIELD_HOST] = {"host", TYPE_TEXT, HOME_PROCESS},
    [FIELD_RANK] = {"rank", TYPE_INTEGER, HOME_PROCESS},
    [FIELD_PID] = {"pid", TYPE_INTEGER, HOME_PROCESS},
    [FIELD_TID] = {"tid", TYPE_INTEGER, HOME_SCOPE},
    [FIELD_UID] = {"uid", TYPE_INTEGER, HOME_PROCESS},
    [FIELD_PROGRAM] = {"program", TYPE_TEXT, HOME_PROCESS},
    [FIELD_FRAMEWORK] = {"framework", TYPE_TEXT, HOME_PROCESS},
    [FIELD_ANNOTATION] = {"annotation", TYPE_TEXT, HOME_SCOPE, .max_bytes = ANNOTATION_MAX_BYTES},
    [FIELD_NAME] = {"name", TYPE_TEXT, HOME_SUBJECT},
    [FIELD_SITE] = {"site", TYPE_TEXT, HOME_SUBJECT},

    [FIELD_COMPILE_COUNT] = {"compile_count", MEASURE(KIND_COMPILATION, 1)},
    [FIELD_COMPILE_TIME_US] = {"compile_time_us", MEASURE(KIND_COMPILATION, 2)},
    [FIELD_CUMULATIVE_COMPILE_TIME_US] = {"cumulative_compile_time_us",
                                          MEASURE(KIND_COMPILATION, 3)},
    [FIELD_USED_PERSISTENT_CACHE] = {"used_persistent_cache", TYPE_BOOLEAN, HOME_SUBJECT},
    [FIELD_CLUSTER_NAME] = {"cluster_name", TYPE_TEXT, HOME_SUBJECT},
    [FIELD_DEFINITION] = {"definition", TYPE_TEXT, HOME_SUBJECT},
    [FIELD_EAGER] = {"eager", TYPE_BOOLEAN, HOME_SUBJECT},
    [FIELD_SIGNATURE] = {"signature", TYPE_TEXT, HOME_SUBJECT, .max_bytes = MESSAGE_MAX_BYTES},
    [FIELD_CAUSE] = {"cause", TYPE_ENUM, HOME_SUBJECT,
                     .choices = &compiler__explanation__cause__descriptor},
    [FIELD_DETAIL] = {"detail", TYPE_TEXT, HOME_SUBJECT, .max_bytes = ANNOTATION_MAX_BYTES},
    [FIELD_CHANGES] = {"changes", TYPE_JSON, HOME_SUBJECT},
    [FIELD_PHASES] = {"phases", TYPE_JSON, HOME_SUBJECT},
    [FIELD_CACHE_KEY] = {"cache_key", TYPE_JSON, HOME_SUBJECT},
    [FIELD_NOT_CACHED] = {"not_cached", TYPE_TEXT, HOME_SUBJECT},

    [FIELD_WARNING] = {"warning", TYPE_ENUM, HOME_SUBJECT,
                       .choices = &xla__remark__warning__descriptor},
    [FIELD_DEBUG_INFORMATION] = {"debug_information", TYPE_TEXT, HOME_SUBJECT,
                                 .max_bytes = MESSAGE_MAX_BYTES},
    [FIELD_COUNT] = {"count", MEASURE(KIND_REMARK, 1)},

    [FIELD_GLOBAL_JIT_LEVEL] = {"global_jit_level", TYPE_ENUM, HOME_SUBJECT,
                                .choices = &xla__global_jit_level__descriptor},
    [FIELD_CPU_GLOBAL_JIT_ENABLED] = {"cpu_global_jit_enabled", TYPE_BOOLEAN, HOME_SUBJECT},
    [FIELD_CLUSTERED_NODE_COUNT] = {"clustered_node_count", MEASURE(KIND_CLUSTERING, 1)},
    [FIELD_UNCLUSTERED_NODE_COUNT] = {"unclustered_node_count", MEASURE(KIND_CLUSTERING, 2)},
    [FIELD_CLUSTERS] = {"clusters", TYPE_JSON, HOME_SUBJECT},
    [FIELD_UNCLUSTERED_OP_HISTOGRAM] = {"unclustered_op_histogram", TYPE_JSON, HOME_SUBJECT},
    [FIELD_EXCLUSIONS] = {"exclusions", TYPE_JSON, HOME_SUBJECT},

    [FIELD_PIPELINE] = {"pipeline", TYPE_TEXT, HOME_SUBJECT},
    [FIELD_MODULE] = {"module", TYPE_TEXT, HOME_SCOPE},
    [FIELD_DURATION_US] = {"duration_us", MEASURE(KIND_PASS, 1)},
    [FIELD_NESTED_US] = {"nested_us", MEASURE(KIND_PASS, 2)},
    [FIELD_CHANGED] = {"changed", MEASURE_OF(TYPE_BOOLEAN, KIND_PASS, 3)},
    [FIELD_DUMP] = {"dump", TYPE_TEXT, HOME_SUBJECT, .max_bytes = ANNOTATION_MAX_BYTES},
    [FIELD_ERROR] = {"error", TYPE_TEXT, HOME_SUBJECT, .max_bytes = MESSAGE_MAX_BYTES},

    [FIELD_SINGLE_GPU_JIT_LEVEL] = {"single_gpu_jit_level", LEVEL(1)},
    [FIELD_GENERAL_JIT_LEVEL] = {"general_jit_level", LEVEL(2)},
    [FIELD_CPU_NEEDS_OPT_IN] = {"cpu_needs_opt_in", MEASURE_OF(TYPE_BOOLEAN, KIND_JIT_LEVEL, 3)},
    [FIELD_REGISTRY] = {"registry", TYPE_JSON, HOME_SUBJECT},

    [FIELD_DROPPED] = {"dropped", MEASURE(KIND_LOSS, 1)},

    [FIELD_CLUSTER_COUNT] = {"cluster_count", MEASURE(KIND_CLUSTERING, 3), .unlisted = true},
    [FIELD_RUN_NAME] = {"run_name", TYPE_TEXT, HOME_PROCESS, .unlisted = true},
    [FIELD_FRAMEWORK_VERSION] = {"framework_version", TYPE_TEXT, HOME_PROCESS, .unlisted = true},
    [FIELD_FLAGS] = {"flags", TYPE_TEXT, HOME_PROCESS, .unlisted = true,
                     .max_bytes = ANNOTATION_MAX_BYTES},
    [FIELD_COMMAND] = {"command", TYPE_TEXT, HOME_PROCESS, .unlisted = true},

    [FIELD_STATE] = {"state", TYPE_ENUM, HOME_EVENT, .unlisted = true, .choices = &states},
    [FIELD_EXIT_STATUS] = {"exit_status", TYPE_INTEGER, HOME_EVENT, .unlisted = true},
    [FIELD_EVICTED] = {"evicted", TYPE_INTEGER, HOME_EVENT, .unlisted = true},
};
// clang-format on

struct field_sets field_sets;

__attribute__((constructor)) static void derive_field_sets(void)
{
    FOR_EACH_FIELD(id, ALL_FIELDS) {
        const struct field *field = &fields[id];
        field_sets.home[field->home] |= FIELD_BIT(id);
        if (field->measure.slot)
            field_sets.measures[field->measure.kind] |= FIELD_BIT(id);
        if (field->type == TYPE_TEXT || field->type == TYPE_JSON)
            field_sets.text |= FIELD_BIT(id);
        if (field->type == TYPE_JSON)
            field_sets.json |= FIELD_BIT(id);
        if (!field->unlisted)
            field_sets.listed |= FIELD_BIT(id);
    }
}

static void add_to_list(struct error *error, bool first, const char *item)
{
    error_format(error, "%s%s %s", error->text, first ? "" : ",", item);
}

int field_among(field_set set, const char *name)
{
    FOR_EACH_FIELD(id, set)
        if (strcasecmp(fields[id].name, name) == 0)
            return (int)id;
    return -1;
}

int field_find(const char *name, struct error *error)
{
    int found = field_among(EVENT_FIELDS, name);
    if (found >= 0)
        return found;

    error_format(error, "unknown field '%.64s'; the fields are", name);
    FOR_EACH_FIELD(id, EVENT_FIELDS)
        add_to_list(error, id == 0, fields[id].name);
    return -EINVAL;
}

const char *field_choice(enum field_id id, int64_t number)
{
    const ProtobufCEnumDescriptor *choices = fields[id].choices;
    for (unsigned i = 0; i < choices->n_values; i++)
        if (choices->values[i].value == number)
            return choices->values[i].name;
    return NULL;
}

static int parse_choice(const struct field *field, const char *text, int64_t *number,
                        struct error *error)
{
    const ProtobufCEnumDescriptor *choices = field->choices;
    for (unsigned i = 0; i < choices->n_values; i++) {
        if (strcasecmp(choices->values[i].name, text) == 0) {
            *number = choices->values[i].value;
            return 0;
        }
    }
    if (parse_integer(text, number) == 0)
        return 0;

    error_format(error, "unknown %s '%.64s'; choose from", field->name, text);
    for (unsigned i = 0; i < choices->n_values; i++)
        add_to_list(error, i == 0, choices->values[i].name);
    return -EINVAL;
}

int field_parse(enum field_id id, const char *text, int64_t *number, struct error *error)
{
    const struct field *field = &fields[id];
    const char *wanted = "a whole number";
    int r = -EINVAL;
    bool truth = false;
    switch (field->type) {
    case TYPE_ENUM:
        return parse_choice(field, text, number, error);
    case TYPE_TIME:
        return timestamp_parse(text, number, error);
    case TYPE_BOOLEAN:
        wanted = "true or false";
        r = parse_boolean(text, &truth);
        *number = truth;
        break;
    case TYPE_HEX:
        wanted = "16 hexadecimal digits";
        *number = (int64_t)strtoull(text, NULL, 16);
        if (strlen(text) == 16 && strspn(text, "0123456789abcdefABCDEF") == 16)
            r = 0;
        break;
    default:
        r = parse_integer(text, number);
    }
    return r < 0 ? fail(error, r, "%s takes %s, not '%.64s'", field->name, wanted, text) : 0;
}
