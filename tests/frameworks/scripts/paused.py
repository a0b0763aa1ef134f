"""Runs a script, then stays alive until its stdin ends."""

import runpy
import sys

runpy.run_path(sys.argv[1], run_name="__main__")
sys.stdin.read()
