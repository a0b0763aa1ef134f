"""Follows each compilation from its start to its end, and reports it.

All hooks are on functions that only the compiler calls, so a compiled call runs none of this.
"""

from __future__ import annotations

import dataclasses
import sys
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .. import _library, _sites, _values
from .._events import WarningKind
from .._reporter import Reporter
from .._signatures import Cause, Outcome, Signature
from . import _failures, _functions, _inputs, _messages
from ._cache import Lookups
from ._failures import Failure
from ._functions import Function
from ._history import Compiled, History
from ._hooks import Call, torch, watch
from ._sources import Scope
from ._timeline import Timeline

_SPANS = "utils.ChromiumEventLogger"
_BACKWARD = " (backward)"
_BACKWARD_SPAN = "entire_backward_compile"
_WHOLE_SPANS = ("dynamo", "entire_frame_compile")


@dataclasses.dataclass
class _Compilation:
    function: Function
    compile_id: str
    site: str
    timeline: Timeline
    signature: Signature
    # Each with the compile id of the code that it guards.
    failed: list[tuple[str, Failure]] = dataclasses.field(default_factory=list)
    lookups: Lookups = dataclasses.field(default_factory=Lookups)
    handled_error: int = 0  # the id of the exception that the job was handling when it began

    # Of a frame, and not of a backward.
    scope: Scope | None = None
    sources: list[str] | None = None
    break_sites: set[str] = dataclasses.field(default_factory=set)
    is_refused: bool = False


_Handler = Callable[[_Compilation, Call], None]


class _Thread(threading.local):
    def __init__(self) -> None:
        self.open: list[_Compilation] = []


class Recorder:
    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._history = History()
        self._thread = _Thread()
        self._first = threading.Lock()

    def attach(self) -> None:
        """An optimizer imports the compiler too, so the other hooks wait for a compilation."""
        with self._reporter.feature("compilations"):
            watch(self._reporter, "compilations", "convert_frame._compile", self._begin, self._end)

    def _attach_the_rest(self) -> None:
        reporter = self._reporter
        reporter.attached("compilations")
        # This one has moved from its module into a class.
        breaks = "symbolic_convert.log_graph_break"
        if not hasattr(sys.modules.get("torch._dynamo.symbolic_convert"), "log_graph_break"):
            breaks = "symbolic_convert.InstructionTranslatorBase.log_graph_break"
        for feature, function, handler in (
            ("starts", "convert_frame.exceeds_recompile_limit", self._on_limit_check),
            ("inputs", "guards.CheckFunctionManager.__init__", self._on_guards_built),
            ("guards", "guards.get_guard_fail_reason", self._on_guard_failure),
            ("graph_breaks", breaks, self._on_graph_break),
            ("cache", f"{_SPANS}.log_instant_event", self._on_instant),
        ):
            with reporter.feature(feature):
                watch(reporter, feature, function, after=self._within_compilation(handler))
                reporter.attached(feature)
        with reporter.feature("passes"):
            # In this order, no backward can begin that never ends.
            ended = self._within_compilation(self._on_span_end)
            watch(reporter, "passes", f"{_SPANS}.log_event_end", after=ended)
            watch(reporter, "passes", f"{_SPANS}.log_event_start", after=self._on_span_start)
            reporter.attached("passes")

    def _within_compilation(self, handler: _Handler) -> Callable[[Call], None]:
        def callback(call: Call) -> None:
            if self._thread.open and call.error is None:
                handler(self._thread.open[-1], call)

        return callback

    def _begin(self, call: Call) -> None:
        if self._first.acquire(blocking=False):
            self._attach_the_rest()
        code, variables = call.arguments["code"], call.arguments["locals"]
        naming = _functions.plain_naming(code)
        with self._reporter.feature("names"):
            naming = _functions.naming(code, variables)
        signature = Signature(number=next(self._history.numbers))
        with self._reporter.feature("settings"):
            signature = signature._replace(settings=_inputs.settings())
        compilation = _Compilation(
            naming.function,
            str(call.arguments["compile_id"]),
            _sites.call_site(),
            Timeline("dynamo"),
            signature,
            scope=Scope(variables, call.arguments["globals"], naming),
        )
        self._thread.open.append(compilation)

    def _on_guard_failure(self, compilation: _Compilation, call: Call) -> None:
        if compilation.scope:
            compile_id, _, reason = call.result.partition(":")
            failures = _failures.failures(reason.lstrip(" "), compilation.scope)
            compilation.failed += [(compile_id, failure) for failure in failures]

    def _on_limit_check(self, compilation: _Compilation, call: Call) -> None:
        compilation.is_refused, limit = call.result
        name, site = compilation.function.name, compilation.site
        if not compilation.is_refused:
            self._reporter.start(name, site=site)
            return
        text = (
            f"{name} ({compilation.function.definition}) reached torch._dynamo.config.{limit} "
            f"({getattr(torch._dynamo.config, limit)}), and is not compiled again"
        )
        if last := _newest(compilation.failed):
            text += f"; last reason: {last[0]}"
        self._reporter.remark(WarningKind.RECOMPILE_LIMIT, text, name=name, site=site)

    def _on_guards_built(self, compilation: _Compilation, call: Call) -> None:
        compilation.sources = _inputs.pinned_sources(call.arguments["output_graph"].guards)

    def _on_graph_break(self, compilation: _Compilation, call: Call) -> None:
        given = call.arguments
        stack = given.get("user_stack") or getattr(given.get("exc"), "real_stack", None)
        self._remark_break(compilation, given["reason"], stack)

    def _remark_break(self, compilation: _Compilation, reason: str, stack: Any) -> None:
        stack = stack or torch._guards.TracingContext.extract_stack()
        site = _sites.nearest((it.filename, it.lineno) for it in reversed(stack))
        if site not in compilation.break_sites:
            compilation.break_sites.add(site)
            text, name = _messages.one_line(reason), compilation.function.name
            self._reporter.remark(
                WarningKind.GRAPH_BREAK, text, name=name, site=site or compilation.site
            )

    def _on_instant(self, compilation: _Compilation, call: Call) -> None:
        compilation.lookups.add(call.arguments["event_name"], call.arguments.get("metadata") or {})

    def _on_span_start(self, call: Call) -> None:
        name = call.arguments["event_name"]
        if name == _BACKWARD_SPAN:
            self._begin_backward(str(torch._guards.CompileContext.current_compile_id()))
        elif self._thread.open and name not in _WHOLE_SPANS:
            self._thread.open[-1].timeline.enter(name)

    def _on_span_end(self, compilation: _Compilation, call: Call) -> None:
        name = call.arguments["event_name"]
        if name == _BACKWARD_SPAN and not compilation.scope:
            # The span ends in a `finally`.
            error = sys.exc_info()[1]
            is_new = id(error) != compilation.handled_error
            self._report(self._thread.open.pop(), error if is_new else None)
        for it in compilation.timeline.leave(name):
            module = compilation.compile_id
            self._reporter.pass_(it.name, it.phase, module, it.duration_us, it.nested_us)

    def _begin_backward(self, compile_id: str) -> None:
        """It is a function of its own, which compiles again for the same reasons as its forward."""
        if not (forward := self._history.get(compile_id)):
            return
        # In a stack of layers the backwards run in reverse, so a later forward's may come first.
        others = [*forward.failed, *self._history.failures_against(compile_id, forward.function)]
        failed = [(other + _BACKWARD, failure) for other, failure in others]
        compilation = _Compilation(
            forward.function._replace(name=forward.function.name + _BACKWARD),
            compile_id + _BACKWARD,
            _sites.call_site() or forward.site,
            Timeline("aot_autograd"),
            forward.signature,
            [entry for entry in failed if self._history.get(entry[0])],
            handled_error=id(sys.exc_info()[1]),
        )
        self._thread.open.append(compilation)
        self._reporter.start(compilation.function.name, site=compilation.site)

    def _end(self, call: Call) -> None:
        opened = self._thread.open
        if not opened or opened[-1].compile_id != str(call.arguments["compile_id"]):
            return
        compilation = opened.pop()
        # The error is how `error_on_recompile` refuses.
        if compilation.is_refused or _values.type_name(type(call.error)) == "RecompileError":
            return
        with self._reporter.feature("graph_breaks"):
            # A break that dynamo cannot resume from, as in a loop, ends the compilation.
            error: Any = call.error
            if isinstance(error, torch._dynamo.exc.Unsupported) and not compilation.break_sites:
                self._remark_break(compilation, error.msg, error.real_stack)
        with self._reporter.feature("inputs"):
            self._read_inputs(compilation)
        self._report(compilation, call.error)

    def _read_inputs(self, compilation: _Compilation) -> None:
        """A number that has just become symbolic has no guard, but is shown as what changed."""
        assert compilation.scope
        scope = compilation.scope
        blamed = [
            it.path
            for it in _newest(compilation.failed)
            if it.cause is Cause.VALUE
            or (it.path in scope.seen and type(scope.seen[it.path].value) is int)
        ]
        arguments, structures = _inputs.inputs(scope, compilation.sources, blamed)
        compilation.signature = compilation.signature._replace(
            arguments=arguments, structures=structures
        )

    def _report(self, compilation: _Compilation, error: BaseException | None) -> None:
        function, lookups, history = compilation.function, compilation.lookups, self._history
        time_us = compilation.timeline.finish()
        guards = history.guards(function, compilation.failed)
        signature = compilation.signature._replace(
            definition=function.definition, object=function.object, failed_guards=guards
        )
        words = "" if error is None else _messages.of_error(error)
        unknown = next((guard.text for guard in guards if guard.cause is Cause.UNKNOWN), "")
        if not guards and history.has_compiled(function):
            # Whatever else differs is a coincidence.
            unknown = "no failed guard was seen, as after torch.compiler.reset()"
        self._reporter.compilation(
            function.name,
            time_us,
            signature,
            Outcome(words, compilation.timeline.phases_us, lookups.key, lookups.not_cached),
            cluster_name=compilation.compile_id,
            site=compilation.site,
            used_persistent_cache=lookups.all_hit,
            unknown=unknown,
        )
        if error is None:
            compiled = Compiled(function, compilation.site, signature, compilation.failed)
            history.add(compilation.compile_id, compiled)


def _newest(failed: list[tuple[str, Failure]]) -> list[Failure]:
    """Those of the code that was compiled last. Dynamo's own order is that of last use."""
    ids = [compile_id for compile_id, _ in failed]
    newest = max(ids, key=lambda compile_id: (len(compile_id), compile_id), default="")
    return [failure for compile_id, failure in failed if compile_id == newest]


def attach(framework: ModuleType) -> None:
    if library := _library.load():
        Recorder(Reporter(library, "torch", str(framework.__version__))).attach()
