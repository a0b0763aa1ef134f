"""Reads dynamo's account of a failed guard: what it tests, and what kind of test it is."""

from __future__ import annotations

import re
from typing import NamedTuple

from .._signatures import Cause
from ._inputs import is_array, is_constant, is_container, is_withheld
from ._messages import one_line
from ._sources import Found, Scope

_ABOUT_TENSOR = re.compile(r"tensor '(.*?)' (?=[A-Za-z])(.*?)(?:\. Guard failed on a param.*)?")
_ABOUT_TYPE = re.compile(r"expected type of '(.*?)' to be .*")
_ABOUT_ABSENCE = re.compile(r"(?:KeyError on|IndexError on|getattr failed on source) (.*)")
_ABOUT_FREEING = re.compile(r"Cache line invalidated because (.*) got deallocated")
_ABOUT_NESTING = re.compile(r"len(__)?\(|contains(__)?\(|\.keys\(|^not [^(]*$| is (not )?None$")

# A test ends at a comment, a hint or a `repr` of the object, but not inside a compared string.
_TEST = re.compile(r"""(?:== '[^'\n]*'|== "[^"\n]*"|(?!  # |, type=| \(HINT).)*""")

_ENVIRONMENT = re.compile(r"\benvironb?\b")
_VARIABLE = re.compile(r"""(?:_data\[|\.get\(|contains\w*\([^'"]*)b?['"](\w+)['"]""")

_STRING = re.compile(r"""'[^']*'|"[^"]*\"""")

_SETTINGS = {
    "BACKEND_MATCH": "backend",
    "___check_torch_function_mode_stack": "torch_function_modes",
    "utils_device.CURRENT_DEVICE": "default_device",
    "torch._functorch.pyfunctorch": "functorch_transforms",
    "torch.autograd.forward_ad": "forward_ad_level",
    "torch._functorch.aot_autograd.utils.top_saved_tensors_hooks": "saved_tensors_hooks",
}
_MODE_KEYS = ("ADInplaceOrView", "Autocast", "Autograd")
_DEVICE_KEYS = {"CPU", "CUDA", "HIP", "HPU", "MPS", "MTIA", "Meta", "PrivateUse1", "XLA", "XPU"}


class Failure(NamedTuple):
    cause: Cause
    text: str
    path: str = ""

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.path and f"`{self.path}`", self.text)))


def _about(subject: Found | None, cause: Cause, text: str) -> Failure:
    return Failure(cause, text, subject.path if subject else "")


def _of_setting(name: str) -> Failure:
    return Failure(Cause.CONFIG, "", name)


def _of_tensor(subject: Found | None, text: str) -> Failure:
    if text.startswith("dispatch key set"):
        expected, actual = (set(keys.split(", ")) for keys in re.findall(r"Set\((.*?)\)", text))
        if all(key.startswith(_MODE_KEYS) for key in expected ^ actual):
            # Either a mode is in force, or the tensor was made under one.
            return Failure(Cause.CONFIG, f"{subject.path if subject else 'a tensor'}: {text}")
        if len((expected ^ actual) & _DEVICE_KEYS) == 2:
            return _about(subject, Cause.PLACEMENT, text)
    causes = {
        "size mismatch": Cause.SHAPE,
        "rank mismatch": Cause.SHAPE,
        "dtype mismatch": Cause.DTYPE,
        "device index mismatch": Cause.PLACEMENT,
    }
    cause = next((cause for words, cause in causes.items() if words in text), Cause.GUARD)
    return _about(subject, cause, text)


def _of_identity(test: str, subject: Found) -> Failure:
    value, of_type = subject.value, test.startswith("___check_type_id")
    if value is None or (of_type and (is_array(value) or is_container(value))):
        cause = Cause.STRUCTURE
    else:
        cause = Cause.VALUE if is_constant(value) else Cause.GUARD
    return _about(subject, cause, "is of another type" if of_type else "is another object")


def _kind_of_test(test: str, values: list[object]) -> Cause:
    """`test` has its strings emptied, and `values` are what it mentions now."""
    arrays = [is_array(value) for value in values]
    if _ABOUT_NESTING.search(test) or values[0] is None:
        return Cause.STRUCTURE
    if "hasattr(" in test:
        return Cause.GUARD if arrays[0] else Cause.STRUCTURE
    if re.search(r"\.(stride|storage_offset)\(", test):
        return Cause.GUARD
    if ".size()" in test:
        return Cause.SHAPE if all(arrays) else Cause.GUARD
    if len(values) == 1 and re.fullmatch(r"[^ (]* == .*", test):
        return Cause.STRUCTURE if arrays[0] else Cause.VALUE
    return Cause.VALUE if all(map(is_constant, values)) else Cause.GUARD


def _of_expression(test: str, subjects: list[Found]) -> Failure:
    if test.startswith(("___check_type_id", "___check_obj_id")):
        return _of_identity(test, subjects[0])
    if ".item()" in test and any(is_array(it.value) for it in subjects):
        return _about(subjects[0], Cause.GUARD, "a test of its contents")
    cause = _kind_of_test(_STRING.sub("''", test), [it.value for it in subjects])
    if not all(is_array(it.value) for it in subjects if is_withheld(it.path)):
        return _about(subjects[0], cause, "it is part of the result of a graph break")
    # A test that relates several inputs does not say which of them has changed.
    subject = subjects[0] if len(subjects) == 1 else None
    return _about(subject, cause, test if cause is Cause.GUARD else f"the guard was {test}")


def failures(reason: str, scope: Scope) -> list[Failure]:
    """`reason` is without its compile id. Under verbose logging, only its first test is read."""
    test = _TEST.findall(reason)[0].strip()
    if test.startswith("GLOBAL_STATE changed:"):
        names = (re.sub(r"(?<=^autocast).*", "", word) for word in test.split()[2:])
        return [_of_setting(name) for name in dict.fromkeys(names)] or [Failure(Cause.GUARD, test)]
    for start, name in _SETTINGS.items():
        # Before BACKEND_MATCH had a name, it was what was left when no test failed.
        if (test or "BACKEND_MATCH").startswith(start):
            return [_of_setting(name)]
    if test.startswith("Unexpected recompilation"):
        return [Failure(Cause.UNKNOWN, "its guards pass, as when two threads compile it at once")]
    if _ENVIRONMENT.search(_STRING.sub("''", test)) or "['environ']" in test:
        variable = _VARIABLE.search(test)
        path = f"os.environ[{variable[1]!r}]" if variable else "os.environ"
        return [Failure(Cause.VALUE, "", path)]

    if match := _ABOUT_TENSOR.fullmatch(test):
        failure = _of_tensor(scope.find(match[1]), match[2])
    elif match := _ABOUT_TYPE.fullmatch(test):
        subject = scope.find(match[1])
        cause = Cause.STRUCTURE if subject and not is_array(subject.value) else Cause.GUARD
        failure = _about(subject, cause, "is of another type")
    elif match := _ABOUT_ABSENCE.fullmatch(test):
        failure = _about(scope.find(match[1]), Cause.STRUCTURE, "is absent")
    elif match := _ABOUT_FREEING.fullmatch(test):
        failure = _about(scope.find(match[1]), Cause.GUARD, "the object that it was has been freed")
    elif subjects := scope.mentions(test):
        failure = _of_expression(test, subjects)
    else:
        failure = Failure(Cause.GUARD, test)
    return [failure._replace(text=one_line(failure.text))]
