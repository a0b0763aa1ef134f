"""The workloads' `# expect:` lines, each a function's name, its causes in order, and what changed.

The causes are model-labelled. The number of compilations is that in the framework's own log.
"""

import json
import re

from jobs import HERE

WORKLOADS = HERE / "workloads"


def expectations(path):
    return [json.loads(line) for line in re.findall(r"^# expect: (.*)", path.read_text(), re.M)]


def workloads_with_expectations(framework):
    return [path for path in sorted(WORKLOADS.glob(f"{framework}_*.py")) if expectations(path)]


def assert_expected(path, compilations):
    for expected in expectations(path):
        events = [event for event in compilations if event["name"] == expected["name"]]
        causes = [event["cause"] for event in events]
        if len({event["pid"] for event in events}) > 1:
            causes.sort()
        assert causes == expected["causes"], [expected["name"], *map(json.dumps, events)]
        for event in events:
            assert path.name in event["site"], event
            if "detail" in expected and event["cause"] != "first":
                assert event["changes"][0]["what"] == expected["detail"], event
                assert f"`{expected['detail']}`" in event["detail"], event
