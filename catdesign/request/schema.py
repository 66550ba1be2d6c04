"""The answer file's keys, for editors and for the manual."""

from typing import Any

from catdesign.request.models import AnswerFile, all_keys
from catdesign.request.requirements import OPERANDS


def json_schema() -> dict[str, Any]:
    schema = AnswerFile.model_json_schema()
    properties = schema["properties"]
    properties["reproducible"] = properties["fixed_sum_order"]
    properties["$schema"] = {"type": "string"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "required": ["op_name", "soc", "out"]}


def key_table() -> str:
    """A Markdown table. The keys that `a`, `b` and `out` share appear once, under `a`."""
    rows = ["| Key | Value | Meaning |", "|---|---|---|"]
    for key, answer in all_keys().items():
        if key.partition(".")[0] not in OPERANDS[1:]:
            also = "".join(f" Also spelt `{name}`." for name in answer.other_names)
            rows.append(f"| `{key}` | {answer.form.summary} | {answer.meaning}{also} |")
    return "\n".join(rows)
