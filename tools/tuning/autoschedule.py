"""The build's step for an autoscheduled result: generates the kernel, and says if it may be used.

The recipe names only the autoscheduler, which may now fail, or choose a schedule that the tuning
run would have dropped. The result is then left out, and the build goes on.
"""

import argparse
import subprocess
import sys
from pathlib import Path

# The only directives with which Halide lets a schedule change a result from one call to the next.
UNSAFE_DIRECTIVES = {
    ".atomic(": "uses atomics, so its bits could vary",
    ".allow_race_conditions(": "allows races, so its result could be wrong",
}


def hazard(schedule: Path) -> str | None:
    """Why a kernel must not be used, given the schedule that its generator wrote out."""
    source = schedule.read_text()
    return next((why for directive, why in UNSAFE_DIRECTIVES.items() if directive in source), None)


def generate(command: list[str], schedule: Path) -> str | None:
    generator = subprocess.run(command, stderr=subprocess.PIPE, check=False)
    if generator.returncode:
        return f"cannot be generated:\n{generator.stderr.decode(errors='replace').strip()}"
    return hazard(schedule)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("object", type=Path, help="what the generator is to write")
    parser.add_argument("origin", type=Path, help="a file that holds the result's path")
    parser.add_argument(
        "compiler", help="for an empty object, in place of a kernel that is left out"
    )
    parser.add_argument("generator", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    kernel = arguments.object
    fault = generate(arguments.generator, kernel.with_suffix(".schedule.h"))
    if fault:
        origin = arguments.origin.read_text(errors="replace")
        warning = (
            f"warning: Leaving out the tuning result {origin}: its autoscheduled kernel {fault}"
        )
        print(f"{warning}\nRun ./dev tune again, or delete it.", file=sys.stderr)
        subprocess.run([arguments.compiler, "-c", "-xc", "/dev/null", "-o", kernel], check=True)
    kernel.with_suffix(".verdict.h").write_text(f"#define keep_{kernel.stem} {not fault:d}\n")


if __name__ == "__main__":
    main()
