"""The JSON files in a model's folder, which may come from anyone."""

import json
from pathlib import Path
from typing import Any

from auricle.errors import ModelError

MAX_BYTES = 64 * 2**20


def read_object(path: Path) -> dict[str, Any]:
    """Read a file that holds one JSON object. Raises `ModelError` if it holds anything else."""
    try:
        with path.open("rb") as file:
            if len(text := file.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise ModelError(f"{path}: larger than the limit of {MAX_BYTES // 2**20} MiB")
        content = json.loads(text)
    except OSError as error:
        raise ModelError(f"{path}: {str(error.strerror).lower()}") from error
    except (ValueError, RecursionError) as error:
        raise ModelError(f"{path}: not valid JSON: {error}") from error
    if not isinstance(content, dict):
        raise ModelError(f"{path}: not a JSON object")
    return content
