"""What the daemon has of a program that uses the pipeline, the registry and the JIT level."""

import pytest


def recorded(daemon, kind, *steps, **options):
    done = daemon.run("kit_job", *steps, **options)
    assert done.stdout + done.stderr == ""
    return daemon.events("--kind", kind)


def columns(events, *keys):
    return [tuple(event.get(key) for key in keys) for event in events]


def op_counts(events):
    return [len(event["registry"]["ops"]) for event in events]


@pytest.fixture
def plugin(prefix):
    return prefix / "libexec/xlact-tests/libkit_plugin.so"


def test_each_pass_is_recorded_in_its_scope_as_it_ends(daemon):
    events = recorded(daemon, "pass", "nested")
    assert columns(events, "name", "pipeline", "module", "changed", "annotation") == [
        ("first", "outer", "m", False, "outer::first"),
        ("change", "inner", "m", True, "outer::inner::change"),
        ("aside", "other", None, False, "outer::inner::last::other::aside"),
        ("last", "inner", "m", False, "outer::inner::last"),
        ("inner", "outer", "m", True, "outer::inner"),
    ]
    assert set(columns(events, "dump", "error")) == {(None, None)}


def test_own_times_add_up_with_nothing_counted_twice(daemon):
    events = recorded(daemon, "pass", "nested")
    total = {event["name"]: event["duration_us"] for event in events}
    nested = {event["name"]: event.get("nested_us", 0) for event in events}
    assert min(total.values()) >= 1000
    assert nested["last"] == total["aside"]
    assert nested["inner"] == total["change"] + total["last"]
    assert sum(total.values()) - sum(nested.values()) == total["first"] + total["inner"]


def test_a_disabled_pass_is_not_recorded(daemon):
    events = recorded(daemon, "pass", "nested", env={"XLACT_DISABLE_PASSES": "first, last"})
    assert [event["name"] for event in events] == ["change", "inner"]


def test_the_file_that_a_dump_wrote_is_recorded(daemon):
    events = recorded(daemon, "pass", "dumps")
    assert columns(events, "name", "dump") == [
        ("first", None),
        ("pipeline-start", "m.pipeline-start"),
        ("change", "m.change"),
        ("last", "m.last"),
        ("inner", None),
    ]
    assert columns(events, "pipeline", "duration_us")[1] == ("inner", 0)


def test_a_pass_over_a_group_is_one_event_with_every_dump(daemon):
    events = [event for event in recorded(daemon, "pass", "group") if event["name"] == "change"]
    assert columns(events, "module", "dump") == [("both", "m.change, n.change")]


def test_a_failed_pass_is_recorded_with_the_pipelines_around_it(daemon):
    error = 'pass "last" of pipeline "inner" failed: in "m": no luck'
    assert columns(recorded(daemon, "pass", "failed_pass"), "name", "error") == [
        ("first", None),
        ("change", None),
        ("last", error),
        ("inner", error),
    ]


def test_a_failed_check_is_recorded_on_the_pass_that_it_followed(daemon):
    error = 'checker "verify" of pipeline "inner" failed after "change": in "m": no luck'
    assert columns(recorded(daemon, "pass", "failed_check"), "name", "error") == [
        ("first", None),
        ("change", error),
        ("inner", error),
    ]


def test_the_registry_is_recorded_whole(daemon):
    (event,) = recorded(daemon, "registry", "forwards", "look")
    registry = event["registry"]
    assert columns(registry["backends"], "name", "types") == [
        ("A", ["f32", "f64"]),
        ("B", ["f32", "f64", "i32"]),
    ]
    cpu, gpu = registry["devices"]
    assert columns([cpu], "name", "backend", "switches") == [("CPU", "A", ["cluster_slow_ops"])]
    assert "globally" in cpu["autoclustering"].lower()
    assert gpu["autoclustering"].lower() == "always"
    assert len(set(gpu["switches"])) == 9

    reshape, shape = registry["ops"]
    assert reshape["constant_inputs"] == ["shape"]
    assert columns(reshape["kernels"], "backend", "constraints") == [
        ("A", [{"attribute": "T", "types": ["f32", "f64"]}]),
        ("B", [{"attribute": "T", "types": ["f32", "i32"]}]),
    ]
    assert shape["is_metadata_op"] and not reshape.get("is_metadata_op")
    plain, fast = shape["kernels"]
    assert plain["compilation_only"] and not plain.get("label")
    assert fast["label"] == "fast" and not fast.get("compilation_only")


def test_the_order_of_registration_does_not_show(daemon):
    daemon.run("kit_job", "forwards")
    first, second = recorded(daemon, "registry", "backwards")
    assert first["registry"] == second["registry"]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        pytest.param("look", [], id="never_while_empty"),
        pytest.param("forwards vanish", [], id="not_by_registering"),
        pytest.param("forwards look vanish", [2], id="when_first_consulted"),
        pytest.param("forwards", [2], id="at_exit_if_never_consulted"),
        pytest.param("forwards threads record look", [2], id="once_whoever_consults_it"),
        pytest.param("forwards look another look", [2, 3], id="again_at_exit_if_it_changed"),
        pytest.param("forwards look another threads vanish", [2, 3], id="again_if_much_consulted"),
        pytest.param("forwards look another record vanish", [2, 3], id="again_on_request"),
        pytest.param("fill", [65536], id="at_its_limit"),
    ],
)
def test_the_registry_is_recorded(daemon, steps, expected):
    assert op_counts(recorded(daemon, "registry", *steps.split())) == expected


# A sanitizer's own locks and list of threads do not survive a fork with other threads running.
@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        pytest.param("forwards look go_on_in_child", [2], id="not_if_it_ignores_it"),
        pytest.param("forwards look go_on_in_child look", [2, 2], id="if_it_consults_it"),
        pytest.param("forwards look go_on_in_child another", [2, 3], id="if_it_adds_to_it"),
        pytest.param("fork_in_snapshot", [1, 2], id="if_forked_during_a_snapshot"),
    ],
)
def test_a_child_records_its_own_registry(daemon, steps, expected):
    assert sorted(op_counts(recorded(daemon, "registry", *steps.split()))) == expected


def test_registering_and_looking_up_in_turn_records_a_linear_amount(daemon):
    counts = op_counts(recorded(daemon, "registry", "alternate"))
    assert counts[-1] == 10000
    assert len(counts) < 30
    assert sum(counts) <= 4 * 10000


def test_a_registry_too_large_to_record_says_so_and_still_works(daemon):
    assert recorded(daemon, "registry", "overflow") == []


def assert_has_the_plugins_registry(events):
    (event,) = events
    kernels = {op["name"]: len(op.get("kernels", [])) for op in event["registry"]["ops"]}
    assert kernels == {"Hidden": 0, "Shown": 1}


def test_the_filter_of_a_closed_plugin_still_runs_at_exit(daemon, plugin):
    events = recorded(daemon, "registry", "load_and_unload", env={"PLUGIN": plugin})
    assert_has_the_plugins_registry(events)


@pytest.mark.unsanitized
@pytest.mark.parametrize("steps", [[], ["ask"]], ids=["silent", "connected"])
def test_what_a_library_registers_before_main_is_recorded_at_exit(daemon, plugin, steps):
    events = recorded(daemon, "registry", *steps, env={"LD_PRELOAD": plugin})
    assert_has_the_plugins_registry(events)


LEVELS = ("global_jit_level", "single_gpu_jit_level", "general_jit_level")


def test_each_distinct_jit_level_is_recorded_once(daemon):
    events = recorded(daemon, "jit_level", "ask", "threads", "getter", "threads")
    assert sorted(columns(events, *LEVELS)) == [
        ("DEFAULT", "DEFAULT", "DEFAULT"),
        ("DEFAULT", "ON_2", "ON_1"),
        ("OFF", "OFF", "OFF"),
        ("OFF", "ON_2", "ON_1"),
    ]


@pytest.mark.unsanitized
def test_a_child_records_its_own_jit_level(daemon):
    events = recorded(daemon, "jit_level", "ask", "go_on_in_child", "ask", "ask")
    assert len(events) == 4
    assert len({event["pid"] for event in events}) == 2


def test_a_program_that_only_broadcasts_records_nothing_of_the_kit(daemon):
    daemon.job("emit=1")
    assert len(daemon.events()) == 1
    assert [daemon.events("--kind", kind) for kind in ("pass", "registry", "jit_level")] == [[]] * 3


@pytest.mark.unsanitized
def test_any_allocation_may_fail(daemon):
    assert int(daemon.run("kit_starved").stdout) > 40
