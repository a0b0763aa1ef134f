"""The PyTorch adapter. It loads nothing until the job itself imports the compiler."""

from .. import _frameworks, _imports


def attach(torch: object) -> None:
    _imports.when_imported("torch._dynamo", lambda _: _frameworks.attach("torch", "._recorder"))
