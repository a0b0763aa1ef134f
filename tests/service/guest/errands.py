"""Runs in the guest. Takes a command at a time from the second serial port, and answers there."""

import json
import os
import subprocess
import tty

port = os.open("/dev/ttyS1", os.O_RDWR | os.O_NOCTTY)
tty.setraw(port)
with open(port) as requests, open(port, "w", closefd=False) as replies:
    print(json.dumps("up"), file=replies, flush=True)
    for request in requests:
        done = subprocess.run(
            json.loads(request), input="", capture_output=True, text=True, errors="replace"
        )
        print(json.dumps([done.returncode, done.stdout, done.stderr]), file=replies, flush=True)
