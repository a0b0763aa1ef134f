/* Building and running pipelines: order, errors, nesting, groups and checkers. */
#include <pthread.h>

#include "tests/kit/trace.h"

static char *modules[] = {"m", "n"};

static int run_on_group(struct xlact_pipeline *pipeline, struct xlact_module_group group)
{
    const struct xlact_pipeline_options options = {.module_name = own_name};
    int r = xlact_pipeline_run_group(pipeline, &group, &options, NULL, &failure);
    xlact_pipeline_free(pipeline);
    return r;
}

static const struct xlact_module_group both = {"both", (void **)modules, 2};

static struct xlact_pipeline *add(struct xlact_pipeline *pipeline, struct xlact_pass pass)
{
    assert_ok(xlact_pipeline_add_pass(pipeline, &pass, &failure));
    return pipeline;
}

static void passes_run_in_order_on_the_module(void **state)
{
    struct xlact_pipeline *pipeline = build("p", "b", "a", "b");
    assert_ok(xlact_pipeline_run(pipeline, "m", NULL, NULL, &failure));
    assert_string_equal(trace, "b:m a:m b:m");
    xlact_pipeline_free(pipeline);
}

static bool changes(struct xlact_pipeline *pipeline)
{
    bool changed = true;
    xlact_pipeline_run(pipeline, NULL, NULL, &changed, NULL);
    xlact_pipeline_free(pipeline);
    return changed;
}

static void a_run_reports_a_change_if_any_pass_did(void **state)
{
    assert_false(changes(build("p", NULL)));
    assert_false(changes(build("p", "a", "b")));
    assert_true(changes(build("p", "a+", "b")));
    assert_true(changes(nest(build("p", "a"), build("q", "b+", "c"))));
    assert_true(changes(build("p", "a+", "b!")));
}

static void an_error_stops_the_run_and_names_the_pass(void **state)
{
    struct xlact_pipeline *pipeline = nest(build("p", "a"), build("q", "b!", "c"));
    assert_refused(run_once(add(pipeline, noting("d")), NULL), -EDOM,
                   "pass \"b!\" of pipeline \"q\" failed: as planned");
    assert_string_equal(trace, "a b!");
}

static int return_code(void *code, void *module, bool *changed, struct xlact_error *error)
{
    return *(int *)code;
}

static void a_bare_code_is_put_into_words(void **state)
{
    struct xlact_pass pass = {.name = "a", .run = return_code, .context = &(int){-ENOENT}};
    assert_refused(run_once(add(build("p", NULL), pass), NULL), -ENOENT, "No such file");
    pass.context = &(int){1};
    assert_refused(run_once(add(build("p", NULL), pass), NULL), -EINVAL, "it returned 1");
}

static void note_cleanup(void *context, void *module)
{
    note("%s", (char *)context);
}

static void cleanup_follows_each_pass_that_succeeds_before_the_checkers(void **state)
{
    const struct xlact_pipeline_options options = {.cleanup = note_cleanup, .context = "clean"};
    assert_int_equal(run_once(build("p", "?", "a", "b+", "c!"), &options), -EDOM);
    assert_string_equal(trace, "? a clean b+ clean ? c!");
}

static void a_nested_pipeline_runs_in_its_place(void **state)
{
    struct xlact_pipeline *inner = nest(build("q", "b"), build("r", "c"));
    assert_ok(run_once(add(nest(build("p", "a"), inner), noting("d")), NULL));
    assert_string_equal(trace, "a b c d");
}

static void a_pipeline_cannot_hold_itself_or_have_two_owners(void **state)
{
    struct xlact_pipeline *q = build("q", "a"), *p = nest(build("p", NULL), q);
    struct xlact_pipeline *other = build("other", NULL);
    assert_refused(xlact_pipeline_add_pipeline(p, p, &failure), -ELOOP, "in itself");
    assert_refused(xlact_pipeline_add_pipeline(q, p, &failure), -ELOOP, "in itself");
    assert_refused(xlact_pipeline_add_pipeline(other, q, &failure), -EEXIST, "in \"p\" already");
    xlact_pipeline_free(other);
    xlact_pipeline_free(q);
    assert_ok(run_once(p, NULL));
    assert_string_equal(trace, "a");
}

static void nesting_stops_at_the_limit_from_either_end(void **state)
{
    struct xlact_pipeline *top = build("p", NULL), *bottom = top, *more = build("more", NULL);
    for (int depth = 1; depth < XLACT_MAX_PIPELINE_DEPTH; depth++) {
        struct xlact_pipeline *next = build("p", NULL);
        nest(bottom, next);
        bottom = next;
    }
    assert_refused(xlact_pipeline_add_pipeline(bottom, more, &failure), -ELOOP, "32 deep");
    assert_refused(xlact_pipeline_add_pipeline(more, top, &failure), -ELOOP, "32 deep");
    xlact_pipeline_free(more);
    add(bottom, noting("deepest"));
    assert_ok(run_once(top, NULL));
    assert_string_equal(trace, "deepest");
}

static int run_again(void *pipeline, void *module, bool *changed, struct xlact_error *error)
{
    return xlact_pipeline_run(pipeline, module, NULL, changed, error);
}

static void a_pass_may_run_a_pipeline(void **state)
{
    struct xlact_pipeline *other = build("q", "b+");
    struct xlact_pass pass = {.name = "a", .run = run_again, .context = other};
    assert_true(changes(add(build("p", NULL), pass)));
    assert_string_equal(trace, "b+");
    xlact_pipeline_free(other);
}

static void a_pass_that_runs_its_own_pipeline_for_ever_is_stopped(void **state)
{
    struct xlact_pipeline *pipeline = build("p", NULL);
    add(pipeline, (struct xlact_pass){.name = "a", .run = run_again, .context = pipeline});
    assert_refused(run_once(pipeline, NULL), -ELOOP, "pass \"a\"");
    assert_string_equal(xlact_annotation_get(), "");
}

static void nothing_can_be_added_after_the_first_run(void **state)
{
    struct xlact_pipeline *q = build("q", "a"), *p = nest(build("p", NULL), q);
    struct xlact_pipeline *late = build("late", NULL);
    struct xlact_pass pass = noting("late");
    const struct xlact_pipeline_options options = {.disable_all_passes = true};
    assert_ok(xlact_pipeline_run(p, NULL, &options, NULL, &failure));

    assert_refused(xlact_pipeline_add_pass(p, &pass, &failure), -EBUSY, "\"late\" cannot be added");
    assert_refused(xlact_pipeline_add_checker(p, &pass, &failure), -EBUSY, "\"p\" has run");
    assert_refused(xlact_pipeline_add_pipeline(p, late, &failure), -EBUSY, "\"p\" has run");
    assert_refused(xlact_pipeline_add_pass(q, &pass, &failure), -EBUSY, "\"p\" has run");
    xlact_pipeline_free(late);
    assert_ok(run_once(p, NULL));
    assert_string_equal(trace, "a");
}

static void each_pass_covers_a_group_before_the_next(void **state)
{
    assert_ok(run_on_group(nest(build("p", "?", "a+"), build("q", "b")), both));
    assert_string_equal(trace, "?:m ?:n a+:m a+:n ?:m ?:n b:m b:n");
}

static void an_error_in_a_group_names_the_module(void **state)
{
    assert_refused(run_on_group(build("p", "a!"), both), -EDOM, "in \"m\": as planned");
    assert_string_equal(trace, "a!:m");
}

static int drop_first(void *context, struct xlact_module_group *group, bool *changed,
                      struct xlact_error *error)
{
    note("drop:%s", group->name);
    group->modules++;
    group->length--;
    *changed = true;
    return 0;
}

static void a_group_pass_sees_the_whole_group_and_may_change_it(void **state)
{
    struct xlact_pass pass = noting("drop");
    pass.run_group = drop_first;
    assert_ok(run_on_group(add(add(build("p", NULL), pass), noting("a")), both));
    assert_string_equal(trace, "drop:both a:n");
}

static void a_group_pass_fails_on_a_lone_module(void **state)
{
    struct xlact_pass pass = {.name = "drop", .run_group = drop_first};
    assert_refused(run_once(add(build("p", NULL), pass), NULL), -ENOTSUP, "pass \"drop\"");
}

static void checkers_run_at_the_start_and_after_each_change(void **state)
{
    assert_ok(run_once(build("p", "?1", "a", "b+", "c", "?2"), NULL));
    assert_string_equal(trace, "?1 ?2 a b+ ?1 ?2 c");
}

static void a_nested_pipeline_is_one_pass_to_the_checkers_around_it(void **state)
{
    assert_ok(run_once(nest(build("p", "?p"), build("q", "?q", "a+", "b+")), NULL));
    assert_string_equal(trace, "?p ?q a+ ?q b+ ?q ?p");
}

static int dislike_b(void *context, void *module, bool *changed, struct xlact_error *error)
{
    return strchr(trace, 'b') ? xlact_fail(error, -EILSEQ, "it is broken") : 0;
}

static void a_failed_check_names_the_pass_that_it_followed(void **state)
{
    struct xlact_pipeline *pipeline = build("p", "a+", "b+", "c");
    struct xlact_pass checker = {.name = "verify", .run = dislike_b};
    assert_ok(xlact_pipeline_add_checker(pipeline, &checker, &failure));
    assert_refused(run_once(pipeline, NULL), -EILSEQ,
                   "checker \"verify\" of pipeline \"p\" failed after \"b+\": it is broken");
    assert_string_equal(trace, "a+ b+");

    assert_refused(run_once(build("p", "?!", "a"), NULL), -EDOM, "after \"pipeline-start\"");
    assert_string_equal(trace, "?!");
}

static void a_checker_that_reports_a_change_is_an_error(void **state)
{
    assert_refused(run_once(build("p", "?+", "a"), NULL), -EPERM, "a checker must not");
    assert_string_equal(trace, "?+");
}

static void a_debug_checker_is_added_only_without_ndebug(void **state)
{
    struct xlact_pipeline *pipeline = build("p", "a");
    struct xlact_pass debug = noting("debug"), release = noting("release");
    assert_ok(add_in_debug_build(pipeline, &debug));
    assert_ok(add_in_release_build(pipeline, &release));
    assert_ok(run_once(pipeline, NULL));
    assert_string_equal(trace, "debug a");
}

static int note_scope(void *context, void *module, bool *changed, struct xlact_error *error)
{
    note("%s", xlact_annotation_get());
    xlact_annotation_push("left open");
    return 0;
}

static void each_pass_runs_in_a_scope_of_its_name(void **state)
{
    XLACT_SCOPED_ANNOTATION("compile");
    struct xlact_pass pass = {.name = "a", .run = note_scope};
    assert_ok(run_once(add(nest(build("p", NULL), add(build("q", NULL), pass)), pass), NULL));
    assert_string_equal(trace, "compile::p::q::a compile::p::a");
    assert_string_equal(xlact_annotation_get(), "compile");
}

static void what_is_missing_or_misnamed_is_refused(void **state)
{
    struct xlact_pipeline *p;
    assert_refused(xlact_pipeline_new(NULL, &p, &failure), -EINVAL, "needs a name");
    assert_null(p);
    assert_refused(xlact_pipeline_run(NULL, NULL, NULL, NULL, &failure), -EINVAL, "NULL");

    p = build("p", NULL);
    struct xlact_pass comma = noting("a,b"), idle = {.name = "idle"};
    assert_refused(xlact_pipeline_add_pass(p, NULL, &failure), -EINVAL, "NULL");
    assert_refused(xlact_pipeline_add_pass(p, &comma, &failure), -EINVAL, "no comma");
    assert_refused(xlact_pipeline_add_pass(p, &idle, &failure), -EINVAL, "no function");
    assert_refused(run_on_group(p, (struct xlact_module_group){.length = 1}), -EINVAL, "group");
}

static void structs_from_an_older_header_are_read_only_to_their_size(void **state)
{
    struct xlact_pipeline *pipeline = build("p", NULL);
    struct xlact_pass pass = {.name = "a", .run = note_scope, .run_group = drop_first};
    assert_ok(xlact_pipeline_add_pass_sized(pipeline, &pass, offsetof(struct xlact_pass, run_group),
                                            &failure));
    const struct xlact_pipeline_options options = {.disable_all_passes = true};
    size_t size = offsetof(struct xlact_pipeline_options, disable_all_passes);
    struct xlact_module_group group = both;
    assert_ok(xlact_pipeline_run_group_sized(pipeline, &group, &options, size, NULL, &failure));
    assert_memory_equal(trace, "p::a p::a", 9);
    xlact_pipeline_free(pipeline);
}

static int increment(void *context, void *module, bool *changed, struct xlact_error *error)
{
    ++*(int *)module;
    return 0;
}

static void *run_often(void *pipeline)
{
    int count = 0;
    const struct xlact_pipeline_options options = {.keep_statistics = true};
    for (int i = 0; i < 500; i++)
        xlact_pipeline_run(pipeline, &count, &options, NULL, NULL);
    return count == 500 ? pipeline : NULL;
}

static int return_runs(void *context, const struct xlact_pass_statistics *pass)
{
    return (int)pass->runs;
}

static void threads_may_run_one_pipeline_at_once(void **state)
{
    struct xlact_pipeline *pipeline =
        add(build("p", NULL), (struct xlact_pass){.name = "a", .run = increment});
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_often, pipeline), 0);
    for (int i = 0; i < 4; i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_ptr_equal(result, pipeline);
    }
    assert_int_equal(xlact_pipeline_statistics(pipeline, return_runs, NULL), 2000);
    xlact_pipeline_free(pipeline);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        traced_test(passes_run_in_order_on_the_module),
        traced_test(a_run_reports_a_change_if_any_pass_did),
        traced_test(an_error_stops_the_run_and_names_the_pass),
        traced_test(a_bare_code_is_put_into_words),
        traced_test(cleanup_follows_each_pass_that_succeeds_before_the_checkers),
        traced_test(a_nested_pipeline_runs_in_its_place),
        traced_test(a_pipeline_cannot_hold_itself_or_have_two_owners),
        traced_test(nesting_stops_at_the_limit_from_either_end),
        traced_test(a_pass_may_run_a_pipeline),
        traced_test(a_pass_that_runs_its_own_pipeline_for_ever_is_stopped),
        traced_test(nothing_can_be_added_after_the_first_run),
        traced_test(each_pass_covers_a_group_before_the_next),
        traced_test(an_error_in_a_group_names_the_module),
        traced_test(a_group_pass_sees_the_whole_group_and_may_change_it),
        traced_test(a_group_pass_fails_on_a_lone_module),
        traced_test(checkers_run_at_the_start_and_after_each_change),
        traced_test(a_nested_pipeline_is_one_pass_to_the_checkers_around_it),
        traced_test(a_failed_check_names_the_pass_that_it_followed),
        traced_test(a_checker_that_reports_a_change_is_an_error),
        traced_test(a_debug_checker_is_added_only_without_ndebug),
        traced_test(each_pass_runs_in_a_scope_of_its_name),
        traced_test(what_is_missing_or_misnamed_is_refused),
        traced_test(structs_from_an_older_header_are_read_only_to_their_size),
        traced_test(threads_may_run_one_pipeline_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
