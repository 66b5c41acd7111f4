"""A tuning result's file: the one reader and writer, for the build and for ./dev tune.

docs/tuning.md describes the format. A build imports this, so it needs only the standard library.
"""

import json
import re
from dataclasses import asdict, astuple, dataclass, fields
from hashlib import sha256
from pathlib import Path
from typing import NoReturn

FORMAT = 1
MOST_BYTES, MOST_LEVELS = 16384, 16
# Fields become a generator's arguments and C++, so they hold nothing that either could misread.
PLAIN_WORDS = re.compile(r"[-A-Za-z0-9_.,= ]{0,512}")
NOT_JSON = f"it is damaged: it is not JSON, or nests more than {MOST_LEVELS} deep"


class BadResultError(Exception):
    """Says why a file is left out, in a clause that can follow its name."""


@dataclass(frozen=True)
class Recipe:
    """A call, and the kernel for it, in the file's own words."""

    operator: str
    dtype: str
    isa: str
    shape: str
    options: str
    variant: str
    form: str
    tile: str
    settings: str
    algorithms: str

    @property
    def check(self) -> str:
        return sha256("".join(f"{value}\n" for value in astuple(self)).encode()).hexdigest()[:16]

    @property
    def parameters(self) -> dict[str, str]:
        return dict(word.partition("=")[::2] for word in self.settings.split())

    @property
    def autoscheduler(self) -> str:
        return self.parameters.get("autoscheduler", "")

    def as_json(self) -> dict[str, object]:
        return {"format": FORMAT, **asdict(self), "check": self.check}


def refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def levels(value: object) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(levels, value), default=0) if isinstance(value, list) else 0


def load_json(path: Path) -> object:
    try:
        if not path.is_file():  # A pipe or a device might never end.
            raise BadResultError("it is not a file that can be read")
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise BadResultError(f"it is not a file that can be read: {error.strerror}") from None
    if not 0 < len(data) <= MOST_BYTES:
        raise BadResultError("it is damaged: it is empty, or larger than 16 KiB")
    if b"\0" in data:
        raise BadResultError("it is damaged, or was not saved as UTF-8: it has a NUL byte")
    # The fields that are read are ASCII, so a user's own note may be in any encoding.
    text = data.decode("utf-8-sig", errors="replace")
    try:
        value = json.loads(text, parse_int=float, parse_constant=refuse_constant)
        if levels(value) > MOST_LEVELS:
            raise BadResultError(NOT_JSON)
    except ValueError as error:
        raise BadResultError(f"it is damaged: it is not JSON: {error}") from None
    except RecursionError:
        raise BadResultError(NOT_JSON) from None
    return value


def read_fields(path: Path) -> Recipe:
    """The fields as they were stored. format_1.read also checks that a run could store them."""
    stored = load_json(path)
    if not isinstance(stored, dict) or not isinstance(number := stored.get("format"), float):
        raise BadResultError('it is damaged, or is no tuning result: it has no "format" number')
    if number != FORMAT:
        raise BadResultError(f"it has format {number:g}, but this release reads format {FORMAT}")
    names = [field.name for field in fields(Recipe)]
    for name in [*names, "check"]:
        if not isinstance(value := stored.get(name), str) or not PLAIN_WORDS.fullmatch(value):
            raise BadResultError(f'it is damaged: "{name}" is missing, or is not a few plain words')
    recipe = Recipe(*(stored[name] for name in names))
    if stored["check"] != recipe.check:
        raise BadResultError('it is damaged or was edited: "check" does not match the other fields')
    return recipe


def write_json(path: Path, contents: object) -> None:
    """An interruption leaves the old file or the new one, and never half of either."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".unfinished")
    unfinished.write_text(json.dumps(contents, indent=2) + "\n")
    unfinished.replace(path)
