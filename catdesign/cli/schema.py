"""`catdesign schema`."""

import json

import typer


def schema() -> None:
    """Print the answer file's JSON Schema, for completion in editors."""
    from catdesign.request.schema import json_schema

    typer.echo(json.dumps(json_schema(), indent=2))
