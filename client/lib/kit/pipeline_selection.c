#include "client/lib/kit/pipeline_selection.h"

#include <strings.h>

#include "base/cleanup.h"
#include "client/lib/kit/failure.h"
#include "client/lib/kit/names.h"

#define DISABLE_VARIABLE "XLACT_DISABLE_PASSES"
#define ONLY_VARIABLE "XLACT_ENABLE_PASSES_ONLY"
#define DISABLE_ALL_VARIABLE "XLACT_DISABLE_ALL_PASSES"

static const char *variable(const struct xlact_pipeline_options *options, const char *name)
{
    return options->ignore_environment ? NULL : secure_getenv(name);
}

static int read_disable_all(const char *text, bool *value, struct xlact_error *error)
{
    static const char *const words[][2] = {
        {"0", "1"}, {"false", "true"}, {"no", "yes"}, {"off", "on"}};
    AUTO(names_clear) struct xlact_names given = {0};
    if (names_add_list(&given, text) < 0)
        return refuse_memory(error);
    if (given.length == 0)
        return 0;

    for (size_t i = 0; given.length == 1 && i < ARRAY_LENGTH(words); i++) {
        bool yes = strcasecmp(given.names[0], words[i][true]) == 0;
        *value |= yes;
        if (yes || strcasecmp(given.names[0], words[i][false]) == 0)
            return 0;
    }
    return refuse(error, -EINVAL,
                  DISABLE_ALL_VARIABLE " is \"%s\": use 1, true, yes or on, or 0, false, no or off",
                  text);
}

int selection_read(struct selection *selection, const struct xlact_pipeline_options *options,
                   struct xlact_error *error)
{
    selection->none = options->disable_all_passes;
    int r = read_disable_all(variable(options, DISABLE_ALL_VARIABLE), &selection->none, error);
    if (r < 0 || selection->none)
        return r;

    if (names_add_list(&selection->disabled, variable(options, DISABLE_VARIABLE)) < 0 ||
        names_add_list(&selection->only, variable(options, ONLY_VARIABLE)) < 0)
        return refuse_memory(error);
    const char *disabler = selection->disabled.length ? DISABLE_VARIABLE : "disable_passes";
    const char *enabler = selection->only.length ? ONLY_VARIABLE : "enable_passes_only";

    if (names_add_list(&selection->disabled, options->disable_passes) < 0 ||
        names_add_list(&selection->only, options->enable_passes_only) < 0)
        return refuse_memory(error);
    if (selection->disabled.length && selection->only.length)
        return refuse(error, -EINVAL, "%s and %s both name passes: use one or the other", disabler,
                      enabler);
    return 0;
}

void selection_clear(struct selection *selection)
{
    names_clear(&selection->disabled);
    names_clear(&selection->only);
}

static bool names_pipeline_or_owner(struct xlact_names names, const struct xlact_pipeline *pipeline)
{
    for (; pipeline; pipeline = pipeline->owner)
        if (names_contain(names, pipeline->name))
            return true;
    return false;
}

static bool names_member_or_part(struct xlact_names names, const struct member *member)
{
    for (size_t i = 0; member->nested && i < member->nested->passes.length; i++)
        if (names_member_or_part(names, member->nested->passes.items[i]))
            return true;
    return names_contain(names, member->name);
}

size_t selection_next(const struct selection *selection, const struct xlact_pipeline *pipeline,
                      size_t start)
{
    if (selection->none || names_pipeline_or_owner(selection->disabled, pipeline))
        return pipeline->passes.length;

    bool whole = !selection->only.length || names_pipeline_or_owner(selection->only, pipeline);
    for (; start < pipeline->passes.length; start++) {
        const struct member *member = pipeline->passes.items[start];
        if (whole ? !names_contain(selection->disabled, member->name)
                  : names_member_or_part(selection->only, member))
            break;
    }
    return start;
}
