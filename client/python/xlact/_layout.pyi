# The build makes the module from ../_layout.py.in.
PACKAGE: str
BOOT: str
COMMAND: str
LIBRARY: str
TENSORFLOW_LISTENER: str
