"""The self-check, on fake TensorFlow libraries that pass it or fail it in one way each."""

import os

import pytest
from jobs import HERE, HOOKS, hook_errors

JOB = """
    import sys
    import tensorflow
    tensorflow.compile_function("step")
    print("trained")
    sys.exit(7)
"""


def names(daemon):
    return [event["name"] for event in daemon.events()]


def assert_refused(done, daemon, reason):
    assert done.stdout == "trained\n"
    (line,) = done.stderr.splitlines()
    assert line.startswith("xlact: this TensorFlow build (9.9.9) is not supported")
    assert reason in line
    assert daemon.events() == []
    assert reason in hook_errors(daemon)["listener"]


@pytest.mark.parametrize("ok_word", [0, 1])
def test_the_word_for_ok_is_learned_from_the_build(jobs, daemon, ok_word):
    jobs.fake_tensorflow(ok_word=ok_word)
    for _ in ("from the probe", "from the cache"):
        done = jobs.recorded(jobs.write(JOB), status=7)
        assert (done.stdout, done.stderr) == ("trained\n", "")
    assert names(daemon) == ["step", "step"]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("CRASHES", "crashed"),
        ("CRASHES_AT_EXIT", "crashed"),
        ("EXITS", "ends the process"),
        ("SWAPS_METHODS", "intact"),
        ("GARBLES_BYTES", "intact"),
        ("RETURNS_A_POINTER", "status"),
    ],
)
def test_a_build_that_fails_gets_one_line_and_the_job_runs(jobs, daemon, fault, reason):
    jobs.fake_tensorflow(fault=fault)
    assert_refused(jobs.recorded(jobs.write(JOB), status=7), daemon, reason)
    assert not list(jobs.cache.glob("*"))


def test_a_build_that_lacks_a_symbol_is_told_which(jobs, daemon):
    jobs.fake_tensorflow("-DLACKS_REGISTRATION")
    assert_refused(jobs.recorded(jobs.write(JOB), status=7), daemon, "RegisterXlaActivityListener")


def test_a_tensorflow_without_its_library_is_not_supported(jobs, daemon):
    jobs.write("__version__ = '9.9.9'\ncompile_function = len", "tensorflow/__init__.py")
    assert_refused(jobs.recorded(jobs.write(JOB), status=7), daemon, "libtensorflow_cc")


def test_a_probe_that_hangs_is_ended(jobs, daemon):
    jobs.fake_tensorflow(fault="HANGS")
    childless = """
        import os, tensorflow
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            print("trained")
    """
    done = jobs.recorded(jobs.write(childless), XLACT_SELF_CHECK_TIMEOUT=0.3)
    assert_refused(done, daemon, "over 0.3 s")


def test_a_build_with_a_listener_alone_says_what_each_other_hook_lacks(jobs, daemon):
    jobs.fake_tensorflow()
    assert jobs.recorded(jobs.write(JOB), status=7).stderr == ""
    errors = hook_errors(daemon)
    assert errors.pop("listener") is None
    for hook, error in errors.items():
        assert "it lacks _ZN" in error and f"XLACT_TENSORFLOW_SKIP={hook}" in error


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["-DON_RUN=raise(SIGTRAP)"], "crashed"),
        (["-DON_RUN=pause()"], "over 3 s"),
        (["-DON_RUN=_exit(1)"], "ended early"),
        ([], "out of the hook's sight"),
        (["-fno-plt", "-Wl,-z,relro,-z,now"], "out of the hook's sight"),
        (["-Wl,-Bsymbolic"], "inlined"),
    ],
    ids=["crashes", "hangs", "exits", "unreached", "unreached, read-only", "bound locally"],
)
def test_a_hook_that_fails_its_check_leaves_the_listener_working(jobs, daemon, flags, reason):
    jobs.fake_tensorflow(HERE / "fake_tensorflow/hollow_graphs.c", *flags)
    done = jobs.recorded(jobs.write(JOB), status=7, XLACT_SELF_CHECK_TIMEOUT=3)
    assert (done.stdout, done.stderr) == ("trained\n", "")
    assert names(daemon) == ["step"]
    assert reason in hook_errors(daemon)["jit_level"]
    assert len(list(jobs.cache.iterdir())) == 1


def test_hooks_that_are_skipped_are_not_even_checked(jobs, daemon):
    jobs.fake_tensorflow(fault="CRASHES")
    assert probes_run_by(jobs, XLACT_TENSORFLOW_SKIP=",".join(HOOKS)) == 0
    assert all("XLACT_TENSORFLOW_SKIP names it" in error for error in hook_errors(daemon).values())


def test_only_a_hooks_whole_name_skips_it(jobs, daemon):
    jobs.fake_tensorflow()
    assert probes_run_by(jobs, XLACT_TENSORFLOW_SKIP=",listen, listeners,,") == 1
    assert names(daemon) == ["step"]


@pytest.mark.parametrize(
    "habit",
    [
        "signal.signal(signal.SIGCHLD, signal.SIG_IGN)",
        "signal.signal(signal.SIGALRM, lambda *_: 0); signal.setitimer(0, 1e-4, 1e-4)",
        "os.close(0); os.close(1); os.close(2)",
    ],
)
def test_the_jobs_signals_and_descriptors_do_not_upset_the_check(jobs, daemon, habit):
    jobs.fake_tensorflow()
    job = f"""
        import os, signal
        {habit}
        import tensorflow
        signal.setitimer(0, 0)
        tensorflow.compile_function("step")
    """
    jobs.recorded(jobs.write(job))
    assert names(daemon) == ["step"]


def test_a_dependency_that_only_the_job_can_find_reaches_the_probe(jobs, daemon):
    dependency = jobs.directory / "libelsewhere.so"
    source = jobs.write("int elsewhere;", "elsewhere.c")
    jobs.compile(dependency, source, "-Wl,-soname,libelsewhere.so")
    jobs.fake_tensorflow("-Wl,--no-as-needed", dependency)
    job = f"""
        import ctypes
        ctypes.CDLL({str(dependency)!r})
        import tensorflow
        tensorflow.compile_function("step")
    """
    jobs.recorded(jobs.write(job))
    assert names(daemon) == ["step"]


def probes_run_by(jobs, **variables):
    (jobs.directory / "loads").write_text("")
    done = jobs.recorded(jobs.write(JOB), status=7, **variables)
    assert (done.stdout, done.stderr) == ("trained\n", "")
    return len(jobs.fake_tensorflow_pids()) - 1


def test_a_build_is_probed_once_until_it_changes(jobs, daemon):
    jobs.fake_tensorflow(ok_word=0)
    assert [probes_run_by(jobs), probes_run_by(jobs)] == [1, 0]
    jobs.fake_tensorflow(ok_word=1)
    assert [probes_run_by(jobs), probes_run_by(jobs)] == [1, 0]
    assert len(names(daemon)) == 4


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: entry.write_bytes(b"\0" + entry.read_bytes()[1:]),
        lambda entry: entry.write_bytes(entry.read_bytes()[:5]),
        lambda entry: (entry.unlink(), os.mkfifo(entry)),
    ],
    ids=["another word", "cut short", "a fifo"],
)
def test_a_damaged_cache_entry_is_replaced(jobs, damage):
    jobs.fake_tensorflow()
    probes_run_by(jobs)
    (entry,) = jobs.cache.iterdir()
    damage(entry)
    assert [probes_run_by(jobs), probes_run_by(jobs)] == [1, 0]


def test_a_cache_that_others_can_write_is_not_believed(jobs):
    jobs.fake_tensorflow()
    probes_run_by(jobs)
    jobs.cache.chmod(0o777)
    assert probes_run_by(jobs) == 1


def test_a_cache_that_cannot_be_written_gives_way_to_the_runtime_directory(jobs, daemon):
    jobs.fake_tensorflow()
    in_the_way = jobs.write("", "a-file")
    assert [probes_run_by(jobs, XDG_CACHE_HOME=in_the_way) for _ in range(2)] == [1, 0]
    assert names(daemon) == ["step", "step"]
