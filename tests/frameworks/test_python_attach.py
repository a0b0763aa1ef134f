"""How the package gets into a job, and what it leaves alone."""

import shutil

import pytest
from jobs import PYTHON

COMPILES = "import tensorflow; tensorflow.compile_function('step')"
LOADED = "print('libxlact' in open('/proc/self/maps').read())"


@pytest.fixture(autouse=True)
def tensorflow(jobs):
    jobs.fake_tensorflow()


def test_a_job_without_a_framework_loads_next_to_nothing(jobs):
    job = jobs.write(f"import sys; {LOADED}; print(sys.path); print(*sys.modules)")
    loaded, path, modules = jobs.recorded(job).stdout.splitlines()[:3]
    _, path_alone, modules_alone = jobs.alone(job).stdout.splitlines()
    assert (loaded, path) == ("False", path_alone)
    added = set(modules.split()) - set(modules_alone.split()) - {"sitecustomize"}
    assert {name.split(".")[0] for name in added} == {"xlact"}


@pytest.mark.parametrize("imports", ["xlact, tensorflow", "tensorflow, xlact"])
def test_importing_xlact_attaches_without_xlact_run(jobs, daemon, imports):
    job = jobs.write(f"import {imports}; {COMPILES}; assert xlact.flush(30)")
    jobs.alone(job, PYTHONPATH=jobs.package_path)
    assert [event["name"] for event in daemon.events()] == ["step"]


@pytest.mark.parametrize(
    ("file", "arguments", "program"),
    [
        ("train.py", ["./train.py"], "train.py"),
        ("train.py", ["-m", "train"], "train"),
        ("model/train.py", ["-m", "model.train"], "model.train"),
        ("model/__init__.py", ["-m", "model.train"], "model.train"),
        ("model/__main__.py", ["-m", "model"], "model"),
    ],
)
def test_a_process_is_known_by_its_script_and_not_its_arguments(
    jobs, daemon, file, arguments, program
):
    jobs.write("", "model/__init__.py")
    jobs.write("", "model/train.py")
    jobs.write(COMPILES, file)
    jobs.recorded(*arguments, "--token=hunter2")
    (event,) = daemon.events()
    assert (event["program"], event["framework"]) == (program, "tensorflow")
    assert "hunter2" not in str(event)


def test_inline_code_is_not_taken_for_a_programs_name(jobs, daemon):
    jobs.recorded("-c", COMPILES, "hunter2")
    assert daemon.events()[0]["program"].startswith("python")


@pytest.mark.parametrize("nested", [False, True])
def test_the_shadowed_sitecustomize_runs_once(jobs, daemon, nested):
    theirs = jobs.write("print('theirs'); mark = 'found'", "site-dir/sitecustomize.py")
    job = jobs.write(f"import sitecustomize; print(sitecustomize.mark); {COMPILES}")
    command = [*jobs.xlact_run * (1 + nested), PYTHON, job]
    assert jobs.execute(command, PYTHONPATH=theirs.parent).stdout == "theirs\nfound\n"
    assert len(daemon.events()) == 1


def test_an_error_in_the_shadowed_sitecustomize_is_reported_as_before(jobs, daemon):
    theirs = jobs.write("import no_such_module", "site-dir/sitecustomize.py")
    job = jobs.write(COMPILES)
    alone = jobs.alone(job, PYTHONPATH=theirs.parent)
    assert "no_such_module" in alone.stderr
    assert jobs.recorded(job, PYTHONPATH=theirs.parent).stderr == alone.stderr
    assert len(daemon.events()) == 1


def test_a_failed_import_reads_as_before_and_a_second_try_attaches(jobs, daemon):
    package = jobs.directory / "tensorflow/__init__.py"
    package.write_text("import os; os.environ['READY']\n" + package.read_text())
    job = f"""
        import os, traceback
        try:
            import tensorflow
        except KeyError:
            traceback.print_exc()
        os.environ["READY"] = "1"
        {COMPILES}
        print(type(tensorflow.__loader__), type(tensorflow.__spec__.loader))
    """
    alone, recorded = jobs.alone(jobs.write(job)), jobs.recorded(jobs.write(job))
    assert (recorded.stdout, recorded.stderr) == (alone.stdout, alone.stderr)
    assert len(daemon.events()) == 1


def test_asking_whether_tensorflow_exists_does_not_use_up_the_hook(jobs, daemon):
    job = f"""
        import importlib.util
        assert importlib.util.find_spec("tensorflow").loader.is_package("tensorflow")
        {LOADED}
        {COMPILES}
    """
    assert jobs.recorded(jobs.write(job)).stdout == "False\n"
    assert len(daemon.events()) == 1


def test_xlact_disable_turns_everything_off(jobs, daemon):
    job = f"""
        import xlact
        with xlact.annotate("train"):
            {COMPILES}
            xlact.broadcast_compilation("own", 5)
        assert xlact.flush()
        {LOADED}
    """
    done = jobs.attached(jobs.write(job), XLACT_DISABLE=1)
    assert (done.stdout, done.stderr) == ("False\n", "")
    assert len(jobs.fake_tensorflow_pids()) == 1
    assert daemon.events() == []


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
@pytest.mark.parametrize("early", ["import tensorflow", ""], ids=["in parent", "in worker"])
def test_workers_are_recorded_to_their_last_repeat(jobs, daemon, method, early):
    job = f"""
        import multiprocessing
        {early}

        def work():
            import tensorflow
            for _ in range(50):
                tensorflow.send("remark", b"\\x08\\x05")

        if __name__ == "__main__":
            context = multiprocessing.get_context({method!r})
            workers = [context.Process(target=work) for _ in range(2)]
            for worker in workers:
                worker.start()
            for worker in workers:
                worker.join()
                print(worker.pid)
    """
    pids = jobs.recorded(jobs.write(job)).stdout.split()
    counts = dict.fromkeys(map(int, pids), 0)
    for event in daemon.events():
        assert event["program"] == "job.py"
        counts[event["pid"]] += event["count"]
    assert list(counts.values()) == [50, 50]


def move_tree(jobs):
    moved = jobs.directory / "moved tree"
    shutil.copytree(jobs.prefix, moved, symlinks=True)
    jobs.prefix = moved


def test_the_installed_tree_works_wherever_it_is_moved(jobs, daemon):
    move_tree(jobs)
    maps = jobs.recorded(jobs.write(f"{COMPILES}; print(open('/proc/self/maps').read())")).stdout
    ours = [line for line in maps.splitlines() if "libxlact" in line]
    assert ours and all(str(jobs.prefix) in line for line in ours)
    assert len(daemon.events()) == 1


@pytest.mark.parametrize(
    "part",
    [
        "libxlact.so.0",
        "xlact/libxlact-tensorflow.so",
        "xlact/xlact-tensorflow-probe",
        "xlact/python/xlact/_imports.py",
    ],
)
def test_a_broken_install_gets_one_line_and_the_job_runs(jobs, part):
    move_tree(jobs)
    (jobs.prefix / "lib" / part).unlink()
    done = jobs.attached(jobs.write(f"{COMPILES}; print('trained')"))
    (line,) = done.stderr.splitlines()
    assert (done.stdout, line[:7]) == ("trained\n", "xlact: ")
