"""What an environment that always records imports, as each of its Pythons starts."""

from . import _frameworks

_frameworks.starts_daemon = True
