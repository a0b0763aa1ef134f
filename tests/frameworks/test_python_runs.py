"""`xlact.attach()` and `xlact.expect()`, as a notebook and a unit test use them."""

from jobs import Jobs

from harness import json_lines


def test_attach_starts_a_daemon_and_takes_children_into_the_run(person, prefix, tmp_path):
    jobs = Jobs(prefix, person.env, tmp_path)
    script = jobs.write("""
        import subprocess, sys, xlact
        xlact.broadcast_compilation("before", 1)
        run = xlact.attach()
        assert xlact.attach() == run
        child = "import sys; sys.modules['xlact'].broadcast_compilation('child', 1)"
        subprocess.run([sys.executable, "-c", child], check=True)
        print(run)
    """)
    done = jobs.alone(script, PYTHONPATH=jobs.package_path)
    assert done.stderr == ""
    assert person.counts("name", "--run", done.stdout.strip()) == {"before": 1, "child": 1}


def test_attach_connects_before_there_is_any_event(person, prefix, tmp_path):
    jobs = Jobs(prefix, person.env, tmp_path)
    killed = jobs.write("""
        import os, xlact
        with xlact.annotate("loads the library"):
            assert not xlact.flush(30)
        xlact.attach()
        xlact.broadcast_compilation("f", 1)
        os._exit(0)
    """)
    jobs.alone(killed, PYTHONPATH=jobs.package_path)
    assert person.counts("name") == {"f": 1}


def test_attach_says_what_is_wrong_and_the_job_goes_on(jobs):
    script = jobs.write("import xlact; xlact.attach(); print('trained')")
    done = jobs.alone(script, PYTHONPATH=jobs.package_path, XLACT_SOCKET="/nowhere")
    assert done.stdout == "trained\n" and "/nowhere" in done.stderr


def test_expect_judges_its_own_block_and_names_the_offender(person, prefix, tmp_path):
    jobs = Jobs(prefix, person.env, tmp_path)
    script = jobs.write("""
        import json, signal, xlact

        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # as a server may

        def outcome(times, **limits):
            try:
                with xlact.expect(**limits):
                    for _ in range(times):
                        xlact.broadcast_compilation("step", 1000, site="model.py:7")
                    xlact.broadcast_remark(xlact.WarningKind.GRAPH_BREAK, str(limits))
            except AssertionError as error:
                return str(error)

        print(json.dumps([
            outcome(2, compilations=2),
            outcome(0, compilations=0),
            outcome(1, compilations=0),
            outcome(3, recompiles=1),
            outcome(3, compile_time=0.002),
            outcome(0, forbid=["GRAPH_BREAK"]),
        ]))
    """)
    (outcomes,) = json_lines(jobs.alone(script, PYTHONPATH=jobs.package_path).stdout)
    assert outcomes[:2] == [None, None]
    assert all("step (model.py:7)" in outcome for outcome in outcomes[2:5])
    assert "GRAPH_BREAK is forbidden" in outcomes[5]


def test_expect_does_not_pass_when_nothing_is_recorded(jobs):
    script = jobs.write("import xlact\nwith xlact.expect(compilations=0): pass")
    done = jobs.alone(script, PYTHONPATH=jobs.package_path, XLACT_DISABLE=1, status=1)
    assert "AssertionError: xlact is disabled" in done.stderr
