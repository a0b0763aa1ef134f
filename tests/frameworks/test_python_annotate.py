"""`xlact.annotate` and the other functions of the package, with no framework."""

import textwrap

import pytest
from jobs import annotations

PRELUDE = """
import asyncio, contextlib, ctypes, inspect, threading
import xlact
from xlact import annotate

def event(name):
    xlact.broadcast_compilation(name, 1)

def event_from_c(name):
    fields = (ctypes.c_char_p * 1)(name.encode())
    size = ctypes.c_size_t(ctypes.sizeof(fields))
    ctypes.CDLL("libxlact.so.0").xlact_broadcast_compilation_sized(fields, size)
"""


@pytest.fixture
def run(jobs, daemon):
    def run(source):
        assert jobs.recorded(jobs.write(PRELUDE + textwrap.dedent(source))).stderr == ""
        return annotations(daemon.events())

    return run


def test_scopes_nest_and_close_however_they_are_left(run):
    assert run("""
        with annotate("train"):
            with contextlib.suppress(KeyError), annotate("step"):
                event("a")
                event_from_c("b")
                raise KeyError
            event_from_c("c")
        event_from_c("d")
    """) == [("a", "train::step"), ("b", "train::step"), ("c", "train"), ("d", "")]


def test_a_decorated_function_keeps_its_looks_and_may_recurse(run):
    assert run("""
        @annotate("down")
        def down(depth):
            "Counts down."
            result = down(depth - 1) if depth else "bottom"
            event(str(depth))
            return result

        assert down(1) == "bottom"
        assert (down.__name__, down.__doc__) == ("down", "Counts down.")
        assert str(inspect.signature(down)) == "(depth)"
    """) == [("0", "down::down"), ("1", "down")]


def test_threads_that_share_one_annotate_keep_their_own_stacks(run):
    events = run("""
        shared, inside = annotate("shared"), threading.Barrier(4)

        def work(name):
            with annotate(name):
                with shared:
                    inside.wait()
                    event(name)
                event(name)

        threads = [threading.Thread(target=work, args=name) for name in "abcd"]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    """)
    assert sorted(events) == [(n, n + scope) for n in "abcd" for scope in ("", "::shared")]


def test_a_suspended_tasks_scope_does_not_leak_into_another(run):
    assert run("""
        async def with_statement():
            with annotate("a"):
                await asyncio.sleep(0)
                event("1")
                with annotate("inner"):
                    await asyncio.sleep(0)
                    await asyncio.to_thread(event, "3")

        @annotate("b")
        async def decorated():
            await asyncio.sleep(0)
            annotate("plain")(event_from_c)("2")

        async def bare():
            event("0")
            event_from_c("0")

        async def main():
            assert inspect.iscoroutinefunction(decorated)
            await asyncio.gather(with_statement(), decorated(), bare())

        with annotate("loop"):
            asyncio.run(main())
    """) == [
        ("0", "loop"),
        ("0", "loop"),
        ("1", "loop::a"),
        ("2", "loop::b::plain"),
        ("3", "loop::a::inner"),
    ]


def test_a_generators_scope_covers_its_code_and_not_its_consumers(run):
    assert run("""
        def batches():
            with annotate("load"):
                event("first")
                yield
                event("second")
                yield

        loader = batches()
        next(loader)
        event("between")
        with annotate("train"):
            next(loader)
            loader.close()
            event_from_c("closed")
        event("after")
    """) == [
        ("first", "load"),
        ("between", ""),
        ("second", "train::load"),
        ("closed", "train"),
        ("after", ""),
    ]


def test_a_decorated_generator_passes_on_values_and_exceptions(run):
    assert run("""
        @annotate("g")
        def echo():
            try:
                event((yield))
                yield
            except KeyError:
                event("thrown")
                return "result"

        generator = echo()
        next(generator)
        generator.send("sent")
        event("outside")
        try:
            generator.throw(KeyError())
        except StopIteration as stop:
            event(stop.value)
    """) == [("sent", "g"), ("outside", ""), ("thrown", "g"), ("result", "")]


def test_a_decorated_async_generator_passes_on_values_and_exceptions(run):
    assert run("""
        @annotate("g")
        async def echo():
            try:
                event((yield))
                await asyncio.sleep(0)
                yield
            except KeyError:
                yield "caught"
            finally:
                event("closed")

        async def main():
            generator = echo()
            await generator.asend(None)
            await generator.asend("sent")
            event(await generator.athrow(KeyError()))
            await generator.aclose()
            assert [item async for item in annotate("h")(one)()] == [1]

        async def one():
            yield 1

        asyncio.run(main())
    """) == [("sent", "g"), ("caught", ""), ("closed", "g")]


def test_a_context_manager_built_on_annotate_covers_its_body(run):
    assert run("""
        @contextlib.contextmanager
        def phase(name):
            with annotate(name):
                yield

        with phase("a"), contextlib.ExitStack() as stack:
            stack.enter_context(annotate("b"))
            event_from_c("inside")

        async def task(name):
            with phase(name):
                await asyncio.sleep(0)
                event(name)

        async def main():
            await asyncio.gather(task("x"), task("y"))

        asyncio.run(main())
    """) == [("inside", "a::b"), ("x", "x"), ("y", "y")]


def test_scopes_may_close_out_of_order(run):
    assert run("""
        a, b = annotate("a"), annotate("b")
        a.__enter__()
        b.__enter__()
        a.__exit__(None, None, None)
        event("one")
        b.__exit__(None, None, None)
        b.__exit__(None, None, None)
        event("none")
    """) == [("one", "b"), ("none", "")]


def test_any_string_is_a_name(run):
    *short, (_, long) = run(r"""
        for name in ("a\0b", "\ud800", "", "é%s", "x" * 100_000):
            with annotate("in"), annotate(name):
                event("e")
    """)
    assert [text for _, text in short] == ["in::a\\x00b", "in::\\ud800", "in", "in::é%s"]
    assert long.startswith("in::xxx") and len(long) <= 4096


def test_a_decorator_without_a_name_says_what_is_wrong(jobs):
    done = jobs.recorded("-c", "import xlact; xlact.annotate(print)", status=1)
    assert "TypeError: annotate takes a name" in done.stderr


def test_a_broadcast_carries_every_field(run, daemon):
    run("""
        xlact.broadcast_compilation(
            "step", 2**40, compile_count=3, cumulative_compile_time_us=2**41,
            used_persistent_cache=True, cluster_name="jit_step", site="train.py:4",
        )
        xlact.broadcast_remark(xlact.WarningKind.SLOW_OPERATION, "why", name="Qr", site="a.py:1")
    """)
    compilation, remark = daemon.events()
    assert compilation == compilation | {
        "name": "step",
        "compile_time_us": 2**40,
        "compile_count": 3,
        "cumulative_compile_time_us": 2**41,
        "used_persistent_cache": True,
        "cluster_name": "jit_step",
        "site": "train.py:4",
    }
    assert remark == remark | {
        "warning": "SLOW_OPERATION",
        "debug_information": "why",
        "name": "Qr",
        "site": "a.py:1",
    }


def test_flush_says_whether_the_events_are_committed(jobs):
    job = "import xlact; xlact.broadcast_compilation('step', 1); print(xlact.flush({}))"
    assert jobs.attached("-c", job.format("float('inf')")).stdout == "True\n"
    absent = jobs.directory / "absent"
    assert jobs.attached("-c", job.format(0.05), XLACT_SOCKET=absent).stdout == "False\n"
