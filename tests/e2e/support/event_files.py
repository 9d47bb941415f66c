# SPDX-License-Identifier: BSD-2-Clause
"""Small event files in the vendors' formats."""

import json
from pathlib import Path


def event(name: str, code: str = "0x42", **fields: str) -> dict[str, str]:
    return {"EventName": name, "EventCode": code, "UMask": "0x01", **fields}


def write_tree(top: Path, files: dict[str, object]) -> Path:
    """Writes each text as it is, and anything else as JSON."""
    for name, content in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return top
