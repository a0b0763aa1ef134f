#include "tests/kit/trace.h"

char trace[4096];

void note(const char *format, ...)
{
    size_t used = strlen(trace);
    if (used > 0 && used + 1 < sizeof trace)
        trace[used++] = ' ';
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(trace + used, sizeof trace - used, format, arguments);
    va_end(arguments);
}

static int note_word(void *word, void *module, bool *changed, struct xlact_error *error)
{
    note("%s%s%s", (char *)word, module ? ":" : "", module ? (char *)module : "");
    *changed = strchr(word, '+') != NULL;
    return strchr(word, '!') ? xlact_fail(error, -EDOM, "as planned") : 0;
}

struct xlact_pass noting(const char *word)
{
    return (struct xlact_pass){.name = word, .run = note_word, .context = (void *)word};
}

struct xlact_pipeline *build_words(const char *name, const char *const *words)
{
    struct xlact_pipeline *pipeline;
    assert_ok(xlact_pipeline_new(name, &pipeline, &failure));
    for (; *words; words++) {
        struct xlact_pass pass = noting(*words);
        assert_ok(**words == '?' ? xlact_pipeline_add_checker(pipeline, &pass, &failure)
                                 : xlact_pipeline_add_pass(pipeline, &pass, &failure));
    }
    return pipeline;
}

struct xlact_pipeline *nest(struct xlact_pipeline *outer, struct xlact_pipeline *inner)
{
    assert_ok(xlact_pipeline_add_pipeline(outer, inner, &failure));
    return outer;
}

const char *own_name(void *context, const void *module)
{
    return module;
}

int run_once(struct xlact_pipeline *pipeline, const struct xlact_pipeline_options *options)
{
    *trace = '\0';
    int r = xlact_pipeline_run(pipeline, NULL, options, NULL, &failure);
    xlact_pipeline_free(pipeline);
    return r;
}

int clear_trace(void **state)
{
    *trace = '\0';
    unsetenv("XLACT_DISABLE_PASSES");
    unsetenv("XLACT_ENABLE_PASSES_ONLY");
    unsetenv("XLACT_DISABLE_ALL_PASSES");
    return 0;
}
