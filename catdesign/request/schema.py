"""The answer file's JSON Schema, for editors."""

from typing import Any

from catdesign.request.models import AnswerFile


def json_schema() -> dict[str, Any]:
    schema = AnswerFile.model_json_schema()
    properties = schema["properties"]
    properties["reproducible"] = properties["fixed_sum_order"]
    properties["$schema"] = {"type": "string"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "required": ["op_name", "soc", "out"]}
