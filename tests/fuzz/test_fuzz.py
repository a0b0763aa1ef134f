"""Runs each libFuzzer target: briefly and seeded, or for XLACT_FUZZ_S seconds."""

import os
import struct
import subprocess
from pathlib import Path

import pytest

import wire
from harness import ROOT
from wire import field, fixed64

BUILD = Path(os.environ.get("XLACT_FUZZ_BUILD", ROOT / "build/fuzz"))
SECONDS = os.environ.get("XLACT_FUZZ_S")
MESSAGES = ROOT / "tests/frameworks/messages"

BODIES = {"compilation": wire.COMPILATION, "remark": wire.REMARK, "clustering": wire.CLUSTERING}
KERNEL = field(1, "CPU") + field(4, field(1, "T") + field(2, "float"))
PAIRS = field(7, field(1, "trace") + field(2, 9)) + field(8, field(1, "flags") + field(2, "a1"))
EXPLANATION = field(1, 2) + field(3, field(1, 2) + field(2, "x")) + field(4, "x: f32[8]") + PAIRS
EVENTS = [
    *(
        wire.event(BODIES[path.stem.split("-")[0]], path.read_bytes())
        for path in sorted(MESSAGES.glob("*.pb"))
    ),
    wire.event(wire.CLUSTERING, b"", more=field(2, field(5, field(1, "Svd") + field(3, 1)))),
    wire.event(wire.PASS, field(1, "main") + field(2, "m") + field(3, 9), more=wire.details("dce")),
    wire.event(wire.REGISTRY, field(2, field(3, 1)) + field(3, field(1, "Add") + field(4, KERNEL))),
    wire.event(wire.JIT_LEVEL, field(1, -1) + field(3, 2)),
    wire.event(wire.HOOK, b"", more=field(2, field(1, "passes") + field(4, "missing"))),
    wire.event(wire.START, b"", more=wire.details("step")),
    wire.event(wire.COMPILATION, b"", more=field(2, field(6, EXPLANATION))),
    wire.frame(field(9, field(1, "train.py") + field(7, 1))) + wire.chunk(40),
]
CHUNKS = [wire.chunk(1) + wire.scope("train::step 1") + event + wire.GOODBYE for event in EVENTS]

CONDITION = field(1, field(1, "name") + field(2, 1) + field(3, "x"))
REQUESTS = [
    wire.hello(wire.QUERY, CONDITION + field(2, "a+") + field(3, "last") + field(7, field(1, 5))),
    wire.hello(wire.QUERY, field(10, "name") + field(4, 2) + field(6, fixed64(1, 1))),
    wire.hello(wire.QUERY, field(3, "wire") + field(8, 1) + field(12, 1)),
    wire.hello(wire.STATUS_REQUEST, field(1, "wire")),
    wire.hello(wire.SYNC),
    wire.hello(wire.VACUUM, field(1, 200000) + field(2, 1000000)),
]

COLUMNS = b"".join(field(1, name) for name in ("time", "kind", "name", "new", "clusters"))
ROW = (
    fixed64(1, 31) + fixed64(2, 3) + field(3, b"\x02\x06") + fixed64(4, 28) + field(5, "f\0\0[]\0")
)

IMPORTED = [
    '{"id":1,"producer":"00000000000000ab","seq":2,"time":"2027-01-02T14:00:05.25Z","uid":0,'
    '"kind":"compilation","name":"f\\u001b\\"","compile_time_us":1e+17,"phases":{"trace":5}}',
    '{"producer":"00000000000000ab","seq":1,"uid":0,"kind":"loss","time":"2027-01-02","x":null}',
    '{"kind":"clustering","time":"2027/1/2 14:00","clusters":[{"size":1.5}],"eager":true}',
]

SEEDS = {
    "import": [
        "\r\n".join(IMPORTED).encode("utf-8-sig"),
        f"[\n{','.join(IMPORTED)}\n]".encode(),
        IMPORTED[0].encode("utf-16"),
    ],
    "fleet": [bytes(32) + b"\x0bcompilation\x01r" + bytes(200), bytes(32) + b"\x01" * 100],
    "frames": CHUNKS,
    "spool": [*(wire.producer() + chunk for chunk in CHUNKS), *REQUESTS],
    "buffer": [
        b"xlctbuf1" + struct.pack("=3Q8I", 5, 0, 2, 0, len(c), 0, len(c), 0, 0, 0, 0) + c
        for c in CHUNKS
    ],
    "replies": [wire.frame(field(wire.COLUMNS, COLUMNS)) + wire.frame(field(wire.ROW, ROW))],
    "filters": [
        b"kremark,pass\n=warning!=SLOW_OPERATION\ngMatrix(In|out)+\ncname",
        b"rlast\np1\natrain::\nS-2h\nU2030-01-02 14:00\n=producer=0000000000000001\n=changed=yes",
    ],
    "settings": [
        (ROOT / "daemon/xlactd.conf").read_bytes().replace(b"\n#m", b"\nm"),
        b"\xef\xbb\xbf[xlactd] ; x\r\n  MaxSize = '1 GiB' # y\r\nmax_age: 6m\rfsync=True\n",
        b'db = "~/a b#c"\nrecord-socket =\nidle-exit = 1h 30min ;\nsocket = /' + b"x" * 300,
    ],
    "times": [
        b"2027-01-02T14:00:05.25+01:00",
        b"2 Jan 2027 2:30pm",
        b"yesterday 18:00",
        b"1h 30min ago",
        b"@1798898400.5",
        b"1.5 GiB",
        b"00000000000000ff-12",
    ],
}


@pytest.mark.parametrize("target", SEEDS)
def test_the_fuzzer_finds_nothing(target, tmp_path):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for i, seed in enumerate(SEEDS[target]):
        (corpus / str(i)).write_bytes(seed)
    (tmp_path / "events.frames").write_bytes(wire.producer() + wire.chunk(1) + b"".join(EVENTS))

    length = [f"-max_total_time={SECONDS}"] if SECONDS else ["-seed=1", "-runs=20000"]
    # Leaks are looked for once, at the end: a daemon keeps something of nearly every input.
    limits = ["-timeout=20", "-max_len=8192", "-detect_leaks=0"]
    command = [BUILD / f"tests/fuzz/fuzz_{target}", *length, *limits, corpus]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        pytest.fail(f"in {tmp_path}:\n{done.stderr[-5000:]}")
    last_lines = done.stderr.splitlines()[-40:]
    print(target, *(line for line in last_lines if line.startswith("Done") or "DONE" in line))
    assert last_lines[-1].startswith("Done")
