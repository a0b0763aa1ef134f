"""Who runs each example of the README and the docs. A block that is not here fails the tests.

A block is named by its page and by text that no other block of that page has.
"""

from dataclasses import dataclass

from scene import save_run_with_straggler


@dataclass(frozen=True)
class Typed:
    """A shell block, typed by someone who has a `train.py` and has run it before."""

    shows: tuple = ()  # patterns that its output has, in this order
    writes: tuple = ()  # files that it leaves
    framework: str = "jax"
    given: str = ""  # commands that make the files which the block speaks of
    staged: object = None  # or a function of the reader that does
    fails: str = ""  # how the one command begins that should exit 1, as a broken budget does
    beside_job: bool = False  # a job named "nightly" is running meanwhile
    endless: bool = False  # its last command goes on until it is stopped


SUMMARY = r"xlact: \d+ compilations? took"
ATTACHED = r"ok +hooks? "

# The blocks of a page are typed in their order, in one directory.
TYPED = {
    "README.md": {
        "xlact why attend": Typed(
            ("JOBS|No job", "A: train.py", "FAILED: 12 compilations"),
            ("report.html",),
            fails="xlact check",
        ),
    },
    "docs/c.md": {
        "cc job.c": Typed((r"3 compilations", r"attend.*train::step 2")),
    },
    "docs/ci.md": {
        "mkdir -p artifacts": Typed((SUMMARY, "within"), ("artifacts/report.html",)),
        "--save baseline.db": Typed((SUMMARY,), ("baseline.db",)),
        "xlact diff": Typed(("3 compilations", "within")),
    },
    "docs/command.md": {
        "--name baseline": Typed(),
        "xlact tail": Typed(
            (r"12 .* attend", '"warning":"MEGAMORPHIC_FUNCTION"', "RECOMPILE_STORM"), endless=True
        ),
        "xlact doctor": Typed((ATTACHED, ATTACHED)),
    },
    "docs/compilers.md": {
        "cd examples": Typed(given='cp -r "$CHECKOUT/examples" .'),
    },
    "docs/jax.md": {
        "xlact doctor": Typed((SUMMARY, "shape of `tokens` changed", ATTACHED)),
    },
    "docs/metrics.md": {
        "--serve": Typed(
            ("xlact_up 1", r'cause="shape"} 22', "serving http://127.0.0.1:9477/metrics"),
            ("xlact.prom",),
            given="xlact sync",
            endless=True,
        ),
    },
    "docs/page.md": {
        "--html": Typed((), ("report.html", "report.html.gz")),
    },
    "docs/python.md": {
        "xlact run": Typed((SUMMARY,)),
    },
    "docs/pytorch.md": {
        "xlact doctor": Typed(
            (SUMMARY, "shape of `tokens` changed", "GRAPH_BREAK", "pipeline", ATTACHED),
            framework="torch",
        ),
    },
    "docs/report.md": {
        "RECOMPILE_STORM  attend": Typed(),
        "is a straggler": Typed(staged=save_run_with_straggler),
        "xlact diff": Typed(
            ("12 compilations",) * 4,
            given="xlact export --run baseline old.db; xlact export --run nightly new.db",
        ),
        "xlact check": Typed(
            (SUMMARY, r"attend \(train.py:\d+\)"),
            ("run.db",),
            given="mkdir tests; xlact export --run baseline tests/baseline.db",
            fails="xlact check",
        ),
    },
    "docs/schema.md": {
        "sqlite3": Typed((r"attend\|24\|",), given="xlact export xlact.db"),
    },
    "docs/settings.md": {
        "--check": Typed(("max-size = 5.0 GiB", "max-age = 30")),
    },
    "docs/tensorflow.md": {
        "xlact doctor": Typed(
            (SUMMARY, "shape of `tokens` changed", "pipeline", "cluster", "Reshape", ATTACHED),
            framework="tensorflow",
        ),
    },
    "docs/top.md": {
        "--run nightly": Typed(("nightly", '"job":"nightly"'), beside_job=True),
    },
    "docs/transfer.md": {
        "xlact import": Typed(
            (r"attend +12", SUMMARY, "Compilation is a problem"),
            ("baseline.db", "run.pftrace", "all.db"),
            given="xlact query --run baseline -o json >node1.json;"
            " xlact export --run baseline node1.db; xlact export --run nightly node2.db",
        ),
    },
    "docs/why.md": {
        "$ xlact why": Typed(),
    },
}

# Code, data and the like: the test, from tests/, that takes the block out of its page.
TAKEN = {
    "docs/c.md": {
        "int main": "docs/test_typed.py",
        "xlact_argument": "docs/test_code.py",
        "xlact_register_listener": "docs/test_code.py",
    },
    "docs/clusters.md": {"sbatch": "e2e/test_clusters.py"},
    "docs/compilers.md": {"XLACT_REGISTER_OP": "docs/test_code.py"},
    "docs/containers.md": {"bwrap": "e2e/test_containers.py"},
    "docs/forward.md": {"systemctl enable": "service/test_service.py"},
    "docs/metrics.md": {"[Service]": "docs/test_code.py", "groups:": "e2e/test_metrics.py"},
    "docs/python.md": {
        "xlact.annotate": "docs/test_code.py",
        "xlact.attach": "docs/test_code.py",
        "xlact.expect": "docs/test_code.py",
    },
    "docs/transfer.md": {'"kind"': "docs/test_code.py"},
}

# Pages that need a machine or a server of their own: the tests, from tests/, that run their other
# blocks, and how many those are. Before you raise a number, have those tests run the new block.
APART = {
    "docs/fleet.md": ("fleet", 3),
    "docs/forward.md": ("fleet", 2),
    "docs/install.md": ("packaging", 9),
    "docs/service.md": ("service", 10),
}

# These build the checkout and run these very tests, so none of them can be run from here.
DEVELOPERS = {"README.md": ["./dev test"]}
