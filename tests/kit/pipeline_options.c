/* The options of a run: which passes are enabled, dumps, and statistics. */
#include <time.h>

#include "tests/kit/trace.h"

#define OPTIONS(...) (&(const struct xlact_pipeline_options){__VA_ARGS__})

/* p holds a, b and q; q holds c, d and r; r holds e. */
static struct xlact_pipeline *tree(void)
{
    return nest(build("p", "a", "b"), nest(build("q", "c", "d"), build("r", "e")));
}

static const char *ran(const struct xlact_pipeline_options *options)
{
    assert_ok(run_once(tree(), options));
    return trace;
}

static void passes_are_disabled_by_name(void **state)
{
    assert_string_equal(ran(OPTIONS(.disable_passes = "a,d,unknown")), "b c e");
    assert_string_equal(ran(OPTIONS(.disable_passes = "A")), "a b c d e");
}

static void a_disabled_pipeline_runs_nothing(void **state)
{
    assert_string_equal(ran(OPTIONS(.disable_passes = "q")), "a b");
    assert_string_equal(ran(OPTIONS(.disable_passes = "p")), "");
}

static void only_the_named_passes_are_enabled_however_deep(void **state)
{
    assert_string_equal(ran(OPTIONS(.enable_passes_only = "b")), "b");
    assert_string_equal(ran(OPTIONS(.enable_passes_only = "e,a")), "a e");
    assert_string_equal(ran(OPTIONS(.enable_passes_only = "unknown")), "");
}

static void an_enabled_pipeline_runs_whole(void **state)
{
    assert_string_equal(ran(OPTIONS(.enable_passes_only = "q")), "c d e");
    assert_string_equal(ran(OPTIONS(.enable_passes_only = "p")), "a b c d e");
}

static void disabling_all_leaves_only_the_first_check(void **state)
{
    assert_ok(
        run_once(build("p", "?", "a+"), OPTIONS(.disable_all_passes = true, .disable_passes = "?",
                                                .enable_passes_only = "a+")));
    assert_string_equal(trace, "?");
}

static void the_environment_adds_to_the_options(void **state)
{
    setenv("XLACT_DISABLE_PASSES", " a ,, \tr,", true);
    assert_string_equal(ran(NULL), "b c d");
    assert_string_equal(ran(OPTIONS(.disable_passes = "c")), "b d");
    assert_string_equal(ran(OPTIONS(.ignore_environment = true)), "a b c d e");

    setenv("XLACT_DISABLE_PASSES", " , ", true);
    setenv("XLACT_ENABLE_PASSES_ONLY", "d, b", true);
    assert_string_equal(ran(OPTIONS(.enable_passes_only = "a")), "a b d");
}

static void the_environment_disables_all_in_any_spelling(void **state)
{
    for (const char *const *yes = (const char *[]){"1", "TRUE", " Yes ", "oN", NULL}; *yes; yes++) {
        setenv("XLACT_DISABLE_ALL_PASSES", *yes, true);
        assert_string_equal(ran(NULL), "");
    }
    for (const char *const *no = (const char *[]){"", "0", "False", "NO", "off", NULL}; *no; no++) {
        setenv("XLACT_DISABLE_ALL_PASSES", *no, true);
        assert_string_equal(ran(NULL), "a b c d e");
        assert_string_equal(ran(OPTIONS(.disable_all_passes = true)), "");
    }
    setenv("XLACT_DISABLE_ALL_PASSES", "maybe", true);
    assert_refused(run_once(tree(), NULL), -EINVAL, "XLACT_DISABLE_ALL_PASSES is \"maybe\"");
}

static void a_conflict_names_both_sources_and_runs_nothing(void **state)
{
    assert_refused(run_once(tree(), OPTIONS(.disable_passes = "a", .enable_passes_only = "b")),
                   -EINVAL, "disable_passes and enable_passes_only");
    setenv("XLACT_ENABLE_PASSES_ONLY", "b", true);
    assert_refused(run_once(tree(), OPTIONS(.disable_passes = "a")), -EINVAL,
                   "disable_passes and XLACT_ENABLE_PASSES_ONLY");
    assert_string_equal(trace, "");
}

static void disable_the_rest(void *options, void *module)
{
    ((struct xlact_pipeline_options *)options)->disable_all_passes = true;
    setenv("XLACT_DISABLE_ALL_PASSES", "1", true);
}

static void a_run_keeps_the_options_that_it_started_with(void **state)
{
    struct xlact_pipeline_options options = {.cleanup = disable_the_rest, .context = &options};
    assert_string_equal(ran(&options), "a b c d e");
}

static const char *note_point(void *context, const void *module,
                              const struct xlact_dump_point *point)
{
    note("[%s: %s %s%s]", point->pipeline, point->after, point->before,
         point->changed ? " changed" : "");
    return NULL;
}

static void the_dump_hook_is_told_the_enabled_passes_on_either_side(void **state)
{
    assert_ok(run_once(nest(build("p", "a+", "b"), build("q", "c")),
                       OPTIONS(.dump = note_point, .disable_passes = "b")));
    assert_string_equal(trace, "[p: pipeline-start a+] a+ [p: a+ q changed] [q: pipeline-start c] "
                               "c [q: c pipeline-end] [p: q pipeline-end]");
}

static void a_module_is_dumped_before_the_check_that_may_reject_it(void **state)
{
    assert_int_equal(run_once(build("p", "?", "a+", "b!"), OPTIONS(.dump = note_point)), -EDOM);
    assert_string_equal(trace, "? [p: pipeline-start a+] a+ [p: a+ b! changed] ? b!");
}

static int note_counts(void *context, const struct xlact_pass_statistics *pass)
{
    note("%zu:%s/%s%s=%d,%d,%d", pass->depth, pass->pipeline, pass->name,
         pass->is_pipeline ? "/" : "", (int)pass->runs, (int)pass->changes, (int)pass->failures);
    return 0;
}

static void statistics_count_the_runs_that_ask_for_them(void **state)
{
    struct xlact_pipeline *pipeline = nest(build("p", "a"), build("q", "b+", "c!", "d"));
    xlact_pipeline_run(pipeline, NULL, NULL, NULL, NULL);
    xlact_pipeline_run(pipeline, NULL, OPTIONS(.keep_statistics = true), NULL, NULL);
    xlact_pipeline_run(pipeline, NULL, OPTIONS(.keep_statistics = true, .disable_passes = "c!"),
                       NULL, NULL);
    *trace = '\0';
    assert_int_equal(xlact_pipeline_statistics(pipeline, note_counts, NULL), 0);
    assert_string_equal(trace, "0:p/a=2,0,0 0:p/q/=2,2,1 1:q/b+=2,2,0 1:q/c!=1,0,1 1:q/d=1,0,0");
    xlact_pipeline_free(pipeline);
}

static void take_2_ms(void *context, void *module)
{
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
}

static int keep_by_depth(void *passes, const struct xlact_pass_statistics *pass)
{
    ((struct xlact_pass_statistics *)passes)[pass->depth] = *pass;
    return 0;
}

static void statistics_tell_own_time_from_total(void **state)
{
    struct xlact_pipeline *pipeline = nest(build("p", NULL), build("q", "a"));
    assert_ok(xlact_pipeline_run(
        pipeline, NULL, OPTIONS(.keep_statistics = true, .cleanup = take_2_ms), NULL, &failure));
    struct xlact_pass_statistics passes[2];
    xlact_pipeline_statistics(pipeline, keep_by_depth, passes);
    assert_true(passes[0].own_us >= 2000 && passes[1].own_us >= 2000);
    assert_int_equal(passes[1].total_us, passes[1].own_us);
    assert_int_equal(passes[0].total_us, passes[0].own_us + passes[1].total_us);
    xlact_pipeline_free(pipeline);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        traced_test(passes_are_disabled_by_name),
        traced_test(a_disabled_pipeline_runs_nothing),
        traced_test(only_the_named_passes_are_enabled_however_deep),
        traced_test(an_enabled_pipeline_runs_whole),
        traced_test(disabling_all_leaves_only_the_first_check),
        traced_test(the_environment_adds_to_the_options),
        traced_test(the_environment_disables_all_in_any_spelling),
        traced_test(a_conflict_names_both_sources_and_runs_nothing),
        traced_test(a_run_keeps_the_options_that_it_started_with),
        traced_test(the_dump_hook_is_told_the_enabled_passes_on_either_side),
        traced_test(a_module_is_dumped_before_the_check_that_may_reject_it),
        traced_test(statistics_count_the_runs_that_ask_for_them),
        traced_test(statistics_tell_own_time_from_total),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
