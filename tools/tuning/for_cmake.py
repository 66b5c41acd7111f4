"""Reads a folder of tuning results, and prints the calls of cmake/Tunings.cmake for each."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from tools.tuning import format_1, kernels
from tools.tuning.recipe import BadResultError, Recipe

# CMake cannot watch a file whose name has one of these.
UNWATCHABLE = re.compile(r'[][;"\\$|\r\n]')
BAD_NAME = r'its name has a line break or one of []"\$|;. Rename it'
ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "$": r"\$", "\r": r"\r", "\n": r"\n"})


def command(name: str, *arguments: object) -> str:
    """A CMake command, to which every argument is plain text."""
    quoted = (f'"{str(argument).translate(ESCAPES)}"' for argument in arguments)
    return f"{name}({' '.join(quoted)})\n"


def describing(recipe: Recipe) -> str:
    return command("sylvite_describe_tuned_kernel", *kernels.description(recipe))


def commands_for(file: Path) -> Iterator[str]:
    if UNWATCHABLE.search(file.name):
        yield command("set", "has_odd_name", "TRUE")
        yield command("sylvite_leave_out_tuning", file, BAD_NAME)
        return
    yield command("sylvite_watch_tuning", file)
    try:
        recipe = format_1.read(file)
    except BadResultError as cause:
        advice = "Run ./dev tune again, or delete it"
        yield command("sylvite_leave_out_tuning", file, f"{cause}. {advice}")
        return
    is_older = recipe.algorithms not in ("", kernels.ALGORITHMS)
    yield describing(recipe)
    yield command("sylvite_use_tuning", file, recipe.algorithms if is_older else "")


def main() -> None:
    (folder,) = sys.argv[1:]
    for file in sorted(Path(folder).glob("*.json")):
        # A file's name need not be text in any encoding.
        sys.stdout.buffer.write(os.fsencode("".join(commands_for(file))))


if __name__ == "__main__":
    main()
