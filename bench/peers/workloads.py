"""The lines of workloads.txt."""

import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Workload:
    name: str
    settings: dict[str, str]

    @property
    def operator(self) -> str:
        return self.name.partition("/")[0]

    @property
    def type_name(self) -> str:
        return self.name.rpartition("/")[2]

    def shape(self, key: str) -> tuple[int, ...]:
        return tuple(int(size) for size in re.split("[x,]", self.settings[key]))

    def __str__(self) -> str:
        words = (f"{key}={value}" if value else key for key, value in self.settings.items())
        return " ".join([self.name, *words])


def read_workloads(path: Path = Path(__file__).parents[1] / "workloads.txt") -> list[Workload]:
    text = path.read_text()
    lines = (line.split() for line in text.splitlines() if line and not line.startswith("#"))
    return [
        Workload(name, dict(word.partition("=")[::2] for word in words)) for name, *words in lines
    ]


def matching(workloads: list[Workload], pattern: str) -> list[Workload]:
    """Those whose names match. Raises ValueError, with a message about --filter, if none can."""
    try:
        matches = [workload for workload in workloads if re.search(pattern, workload.name)]
    except re.error as error:
        raise ValueError(f"--filter is not a regular expression: {error}") from None
    if not matches:
        raise ValueError(f"no workload's name matches {pattern!r}")
    return matches
