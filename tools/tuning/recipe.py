"""Writes what cmake/TuningFile.cmake reads."""

import json
import re
from hashlib import sha256
from pathlib import Path

from tools.tuning.candidates import Candidate
from tools.tuning.case import Case, text
from tools.workspace import ROOT

READER = ROOT / "cmake" / "TuningFile.cmake"
(ALGORITHMS,) = re.findall(r'set\(sylvite_algorithms "(.+)"\)', READER.read_text())


def recipe(case: Case, isa: str, candidate: Candidate) -> dict[str, object]:
    fields = {
        "operator": case.operator,
        "dtype": case.dtype,
        "isa": isa,
        "shape": case.matched_shapes,
        "options": case.options,
        "variant": candidate.variant,
        "form": candidate.form,
        "tile": text(candidate.tile),
        "settings": candidate.settings,
        "algorithms": ALGORITHMS if candidate.autoscheduler else "",
    }
    check = sha256("".join(f"{value}\n" for value in fields.values()).encode()).hexdigest()[:16]
    return {"format": 1, **fields, "check": check}


def write(path: Path, contents: object) -> None:
    """An interruption leaves the old file or the new one, and never half of either."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".unfinished")
    unfinished.write_text(json.dumps(contents, indent=2) + "\n")
    unfinished.replace(path)
