"""The kit as its users meet it: installed headers, pkg-config, and the example."""

import math
from pathlib import Path

import pytest

from harness import ROOT, SANITIZERS

STRICT = ["-Wall", "-Wextra", "-Wshadow", "-Werror"]
LANGUAGES = {"c": ["cc", "-std=c11", "-x", "c"], "c++": ["c++", "-std=c++20", "-x", "c++"]}
HEADERS = sorted(path.name for path in (ROOT / "client/lib/xlact").glob("*.h"))


def build(client, *command):
    env = {"PKG_CONFIG_PATH": client.machine.prefix / "lib/pkgconfig"}
    flags = client.run("pkg-config", "--cflags", "--libs", "xlact", env=env).stdout.split()
    sanitize = [f"-fsanitize={SANITIZERS}"] if SANITIZERS else []
    client.run(*command, *sanitize, *flags, "-lm")


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("header", HEADERS)
def test_each_header_compiles_by_itself(person, prefix, language, header):
    command = [*LANGUAGES[language], *STRICT, "-pedantic", f"-I{prefix}/include", "-fsyntax-only"]
    assert person.run(*command, "-", stdin=f"#include <xlact/{header}>\n").stderr == ""


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_macros_work(daemon, language):
    build(daemon, *LANGUAGES[language], *STRICT, Path(__file__).with_name("both_languages.c"))
    daemon.run("./a.out")
    (event,) = daemon.events("--kind", "registry")
    assert [op["name"] for op in event["registry"]["ops"]] == ["Add", "Reshape"]


def test_the_example_builds_with_pkg_config_and_records_every_kind(daemon):
    build(daemon, "cc", *(ROOT / "examples").glob("*.c"))
    assert (
        daemon.run("./a.out", "(x*1 + 2*3)^2 / gamma(x + 1)", "x=4").stdout == "4.16666666666667\n"
    )

    remark, clustering, compilation = daemon.events()
    assert (remark["warning"], remark["debug_information"]) == ("UNIMPLEMENTED_OPERATION", "Gamma")
    assert (clustering["clustered_node_count"], clustering["unclustered_node_count"]) == (3, 2)
    assert compilation["name"] == "(x*1 + 2*3)^2 / gamma(x + 1)"
    passes = daemon.events("--kind", "pass")
    assert [(event["pipeline"], event["name"], event["changed"]) for event in passes] == [
        ("simplify", "fold-constants", True),
        ("simplify", "drop-identities", True),
        ("optimize", "simplify", True),
        ("optimize", "expand-squares", True),
        ("optimize", "merge-duplicates", True),
    ]
    assert len(daemon.events("--kind", "registry")) == 1
    assert len(daemon.events("--kind", "jit_level")) == 1


X, Y = 1.5, -2.0
VALUES = {
    "1 - 2 - 3 * 4 / 8": -2.5,
    "-2^2 + 2^3^2 + 2^-1": 508.5,
    "-(-x) * 1 + 1 * y / 1 - 0": X + Y,
    "x^-1 + x^y + x^3 + (x + y)^2": 1 / X + X**Y + X**3 + (X + Y) ** 2,
    "sin(x) * sin(x) + cos(x) * sin(y)": math.sin(X) ** 2 + math.cos(X) * math.sin(Y),
    "sqrt(tan(x) * x + 1) - exp(erf(y) * y + x)": math.sqrt(math.tan(X) * X + 1)
    - math.exp(math.erf(Y) * Y + X),
    "log(gamma(gamma(x) + x)) * (x - y)": math.log(math.gamma(math.gamma(X) + X)) * (X - Y),
    "y": Y,
}


@pytest.mark.parametrize("disabled", ["0", "1"], ids=["optimized", "unoptimized"])
@pytest.mark.parametrize("option", ["--jit=off", "--jit=1", "--jit=2", "--device=JIT_CPU"])
def test_the_example_computes_the_same_however_it_compiles(daemon, option, disabled):
    env = {"XLACT_DISABLE_ALL_PASSES": disabled}
    output = daemon.run("exprc", option, *VALUES, f"x={X}", f"y={Y}", env=env).stdout
    assert [float(line) for line in output.split()] == pytest.approx([*VALUES.values()], rel=1e-13)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("x+x*x", {}),
        ("--jit=off x+x*x", {"Add": "is off", "Mul": "is off"}),
        ("--jit=off --device=JIT_CPU x+x*x", {}),
        ("x+x", {"Add": "level 2"}),
        ("--jit=2 x+x", {}),
        ("--jit=2 gamma(x)+tan(x)", {"Gamma": "no kernel", "Tan": "no kernel"}),
        ("--jit=2 exp(x)+log(x)", {}),
        ("--jit=2 --type=f32 exp(x)+log(x)", {"Exp": "this type", "Log": "this type"}),
        ("--jit=2 x^x+x^3", {"Pow": "must be constant"}),
        ("--jit=2 erf(x)", {"Erf": "slow"}),
        ("--jit=2 --device=JIT_CPU erf(x)", {}),
    ],
)
def test_the_example_says_why_an_op_is_left_out(daemon, arguments, expected):
    daemon.run("exprc", *arguments.split(), "x=2")
    (event,) = daemon.events("--kind", "clustering")
    reasons = {entry["op"]: entry["reason"] for entry in event.get("exclusions", [])}
    assert reasons.keys() == expected.keys()
    assert all(words in reasons[op] for op, words in expected.items())
    assert event["unclustered_node_count"] == len(expected)


def test_the_example_dumps_the_graph_as_it_changes(daemon):
    daemon.run("exprc", "--dump=.", "x + 2*3", "x=1")
    dumps = {event["name"]: event.get("dump") for event in daemon.events("--kind", "pass")}
    assert dumps["drop-identities"] is None
    text = (daemon.machine.directory / dumps["fold-constants"]).read_text()
    assert text == "%0 = f64 Var x\n%1 = f64 Const 6\n%2 = f64 Add %0 %1\n"


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([], 2, "usage"),
        (["--jit=3", "1"], 2, "usage"),
        (["1 +"], 1, "column 4"),
        (["(1"], 1, 'expected ")"'),
        (["1 2"], 1, "expected an operator"),
        (["x"], 1, "x has no value"),
        (["x", "x=one"], 1, "not NAME=NUMBER"),
        (["cot(1)"], 1, "no such function"),
        (["(" * 1000], 1, "too deep"),
        (["+".join("1" * 1000)], 1, "too many nodes"),
        (["--device=TPU", "1"], 1, "no device"),
    ],
)
def test_the_example_explains_wrong_input(daemon, arguments, status, words):
    assert words in daemon.run("exprc", *arguments, status=status).stderr
