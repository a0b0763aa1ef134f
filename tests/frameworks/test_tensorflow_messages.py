"""What the listener makes of TensorFlow's bytes, which a fake TensorFlow hands it."""

import ast

import pytest
from jobs import HERE

MESSAGES = sorted((HERE / "messages").glob("*.pb"))
REPEATED = {"clusters", "op_histogram", "unclustered_op_histogram"}
NAMES = {
    "compilation-first": "cluster_0",
    "compilation-later": "cluster_3",
    "compilation-retrace": "attend",
    "remark-inaccurate": "Svd",
    "remark-megamorphic": "cluster_3",
    "remark-slow": "MatrixInverse",
    "remark-unimplemented": "cluster_2",
}


def parse_text_format(lines):
    message = {}
    for line in lines:
        key, _, value = line.strip().partition(" ")
        if key == "}":
            break
        if value == "{":
            value = parse_text_format(lines)
        elif value[0] in '"0123456789':
            value = ast.literal_eval(value)
        else:
            value = {"true": True}.get(value, value)
        if key in REPEATED:
            message.setdefault(key, []).append(value)
        else:
            message[key.rstrip(":")] = value
    return message


def expected_fields(kind, message):
    if kind == "compilation":
        return {"used_persistent_cache": False, **message}
    if kind == "remark":
        return {"count": 1, **message}
    summary = message["summary"]
    return {
        "global_jit_level": message["global_jit_level"],
        "cpu_global_jit_enabled": message.get("cpu_global_jit_enabled", False),
        "clustered_node_count": summary.get("clustered_node_count", 0),
        "unclustered_node_count": summary["unclustered_node_count"],
        "clusters": summary.get("clusters", []),
        "unclustered_op_histogram": summary["unclustered_op_histogram"],
    }


def text_field(number, text):
    size, length = len(text), b""
    while size >= 0x80:
        length += bytes([size & 0x7F | 0x80])
        size >>= 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + text


@pytest.fixture
def send(jobs, daemon):
    def send(kind, *messages):
        jobs.fake_tensorflow()
        script = f"import tensorflow\nfor m in {messages!r}: tensorflow.send({kind!r}, m)"
        assert jobs.recorded(jobs.write(script)).stderr == ""
        return daemon.events()

    return send


@pytest.mark.parametrize("path", MESSAGES, ids=lambda path: path.stem)
def test_a_real_message_is_stored_as_tensorflow_prints_it(send, path):
    kind = path.stem.split("-")[0]
    printed = parse_text_format(iter(path.with_suffix(".txt").read_text().splitlines()))
    expected = {"kind": kind, "name": NAMES.get(path.stem), **expected_fields(kind, printed)}

    (event,) = send(kind, path.read_bytes())
    assert {key: event.get(key) for key in expected} == expected


def test_a_compilation_is_named_as_the_user_named_the_function(send):
    names = {
        "__inference_attend_812": "attend",
        "__inference_layer_2_812": "layer_2",
        "__inference___call___7": "__call__",
        "__inference_<lambda>_62": "<lambda>",
        "__forward_attend_21": "attend",
        "__inference___backward_attend_10_22": "attend",
        "__inference_attend_5[_XlaMustCompile=true,executor_type=11]": "attend",
        "__inference_attend_5_specialized_for_PartitionedCall_at___inference_step_9": "attend",
        "cluster_12": "cluster_12",
        "__inference_no_number": "__inference_no_number",
        "__inference_12": "__inference_12",
    }
    events = send("compilation", *(text_field(1, name.encode()) for name in names))
    assert {event["cluster_name"]: event["name"] for event in events} == names


def test_a_remark_has_no_name_unless_its_text_names_one_thing(send):
    remarks = [
        (2, b"{{node a}} = Svd[T=DT_FLOAT] {{node b}} = Qr[T=DT_FLOAT]"),
        (2, b"{{node a}} = something else"),
        (3, b"failed while converting cluster_1[] failed while converting cluster_2[]"),
        (3, b"UNIMPLEMENTED: no reason"),
        (5, b"not one name"),
    ]
    events = send("remark", *(bytes([8, kind]) + text_field(2, text) for kind, text in remarks))
    assert [event.get("name") for event in events] == [None] * len(remarks)


def test_a_newer_tensorflows_fields_and_warnings_do_not_cost_the_event(send):
    (event,) = send("remark", b"\x08\x4d" + text_field(2, b"before\0after") + text_field(9, b"new"))
    assert "77" in str(event["warning"])
    assert event["debug_information"] == "before after"


@pytest.mark.parametrize("kind", ["clustering", "compilation", "remark"])
def test_an_empty_message_is_an_event(send, kind):
    assert [event["kind"] for event in send(kind, b"")] == [kind]


@pytest.mark.parametrize("kind", ["clustering", "compilation", "remark"])
def test_a_message_that_does_not_decode_is_reported(send, kind):
    (event,) = send(kind, b"\x0a\x7fshort")
    assert (event["kind"], event["name"]) == ("remark", "xlact")
    assert f"lost a {kind} event" in event["debug_information"]


def test_a_summary_past_the_limit_is_counted_as_lost(send):
    (event,) = send("clustering", text_field(3, text_field(4, b"") * 200_000))
    assert (event["kind"], event["dropped"]) == ("loss", 1)
