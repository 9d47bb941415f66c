# SPDX-License-Identifier: BSD-2-Clause
"""The specification's examples, the schema and the daemon agree."""

import json
import os
import re
import sys

import jsonschema
import pytest
import schema
from harness import ROOT, run

SPECIFICATION = (ROOT / "proto/protocol.md").read_text()

# The definition that the JSON examples under each heading must fit.
EXAMPLES = {
    "session.trace": "record",
    "Errors": "reply",
    "Patterns of cgroups": "cgroups",
    "session.read": "session.read.result",
    "session.list": "session.list.result",
    "session.subscribe, session.unsubscribe": "notification",
    "self.open": "self.open.result",
    "snapshot.open, snapshot.close": "snapshot.open.result",
    "Sampling": "sampling",
    "session.flush": "notification",
    "Stack copies": "record",
    "info": "info.result",
    "events.list": "events.list.result",
    "events.plan": "events.plan.result",
    "metrics.list": "metrics.list.result",
    "counters.list": "counters.list.result",
}
EXACT = {"event": "cs", "state": "exact", "value": "1", "low": "1", "high": "1", "raw": "1",
         "enabled_ns": "2", "running_ns": "2"}


def examples():
    for section in re.split(r"^#+ ", SPECIFICATION, flags=re.M):
        for block in re.findall(r"```json\n(.*?)```", section, flags=re.S):
            for text in re.split(r"\n(?=\{)", block):
                yield section.partition("\n")[0], json.loads(text)


def test_the_schema_is_a_schema():
    jsonschema.Draft7Validator.check_schema(schema.PUBLISHED)


@pytest.mark.parametrize("heading, example", examples())
def test_examples_fit_the_schema(heading, example):
    if heading == "events.plan":
        example = {"events": [example], "pmu": {"name": "", "title": "", "id": ""}}
    elif "counter" in example:
        example = {"counters": [], "hardware": [example]}
    elif heading.endswith(".list"):
        example = {heading.split(".")[0].rstrip("s") + "s": [example]}
    schema.check(EXAMPLES[heading], example)
    if "jsonrpc" in example:
        jsonschema.validate(example, schema.PUBLISHED)


def test_both_list_the_same_methods_and_errors():
    definitions = schema.PUBLISHED["definitions"]
    headings = re.findall(r"^### (.*)", SPECIFICATION, flags=re.M)
    methods = definitions["request"]["properties"]["method"]["examples"]
    assert sorted(", ".join(headings).split(", ")) == sorted(methods)
    errors = definitions["error"]["properties"]["data"]["properties"]["name"]["examples"]
    assert re.findall(r"^\| `([a-z-]+)` \| -32", SPECIFICATION, flags=re.M) == errors


@pytest.mark.parametrize("change", [{"later": 1}, {"state": "later"}])
def test_additions_fit_the_published_schema_but_fail_the_tests(change):
    assert schema.validator("row").is_valid(EXACT)
    assert schema.validator("row", strict=False).is_valid({**EXACT, **change})
    assert not schema.validator("row").is_valid({**EXACT, **change})


@pytest.mark.parametrize("change", [
    {"value": 1},
    {"value": None},
    {"state": "partial", "reason": "high must be null"},
    {"state": "partial", "high": None},
    {"state": "unsupported", "reason": "the value must be null"},
])
def test_dishonest_rows_do_not_fit(change):
    assert not schema.validator("row", strict=False).is_valid({**EXACT, **change})


def test_the_python_example_counts_its_own_pages(daemon):
    """The lines after it make a call while a notification is waiting, and one that is refused."""
    (example,) = re.findall(r"```python\n(.*?)```", SPECIFICATION, flags=re.S)
    result = run(sys.executable, "-I", "-S", "-c", example + """
notifications.clear()
sock.recv(1, socket.MSG_PEEK)
print("info:", call("info")["pid"])
assert notifications
call("session.read", session="absent")
""", env={**os.environ, "PMCD_CONTROL": str(daemon.socket)})
    assert result.stderr.splitlines()[-1].startswith('RuntimeError: you have no session named "absent"')
    printed = dict(line.split(": ") for line in result.stdout.splitlines())
    # It fills 64 MiB, with pages of 2 MiB at most and 4 KiB at least.
    assert 32 <= int(printed["read"]) < 16384 + 1000
    assert int(printed["pushed"]) < 16384 + 1000 and int(printed["info"]) == daemon.pid
