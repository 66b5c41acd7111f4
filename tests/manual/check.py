"""Checks README.md and docs/*.md, which keep to these conventions.

- A block whose paragraph starts "Create `PATH`" or "Add to `PATH`" is part of the worked example.
- Any other `c` or `cpp` block is a whole program. A `text` block straight after it is its output.
- Any other `cmake` block is the project file of a consumer test.
"""

import argparse
import ctypes
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\S*)\n(.*?)^```$(?:\s+```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL)
SOURCE_NAME = re.compile(r"`(\w[\w/.-]*(?:\.(?:c|cpp|h|hpp|cmake|py|txt)|/))`")
NOT_IN_THE_TREE = {"Halide.h", "app.c", "kernels/", "schedules/tuned/"}
SKIPPED = 77


class Block(NamedTuple):
    place: str
    language: str
    code: str
    output: str | None
    verb: str
    path: str


def blocks(*pages: Path) -> Iterator[Block]:
    for page in pages:
        text = page.read_text("utf-8")
        for match in FENCE.finditer(text):
            before = text[: match.start()]
            place = f"{page.relative_to(ROOT)}:{len(before.splitlines()) + 1}"
            heading = re.match(r"(Create|Add to) `(.+?)`", before.rstrip().split("\n\n")[-1])
            yield Block(place, *match.groups(), *(heading.groups() if heading else ("", "")))


def prose(page: Path) -> str:
    return FENCE.sub("", page.read_text("utf-8"))


def pkg_config_commands() -> list[str]:
    """The line that sets the search path, and those that compile C and C++."""
    page = ROOT / "docs" / "linking.md"
    return next(block for block in blocks(page) if "pkg-config" in block.code).code.splitlines()


def broken_links() -> Iterator[str]:
    for page in PAGES:
        for link in re.findall(r"\]\((?!\w+://)(.+?)\)", prose(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists():
                yield f"{page.name}: {link} leads to no file"
            elif anchor:
                headings = re.findall(r"^#+ (.*)", prose(target).lower(), re.MULTILINE)
                if anchor not in (re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings):
                    yield f"{page.name}: {link} leads to no heading"


def missing_files() -> Iterator[str]:
    folders = [path for path in ROOT.glob("[!.]*") if path.name not in ("build", "dist")]
    paths = [*folders, *(path for folder in folders for path in folder.rglob("*"))]
    tree = [f"/{path.relative_to(ROOT)}{'/' if path.is_dir() else ''}" for path in paths]
    known = NOT_IN_THE_TREE | {block.path for block in blocks(*PAGES) if block.verb == "Create"}
    for page in PAGES:
        for name in set(SOURCE_NAME.findall(prose(page))) - known:
            if not any(path.endswith(f"/{name}") for path in tree):
                yield f"{page.name}: there is no {name}"


def untested_snippets() -> Iterator[str]:
    projects = [path.read_text() for path in ROOT.glob("tests/consumers/*/CMakeLists.txt")]
    added = {Path(block.path).name: block.code for block in blocks(*PAGES) if block.path}
    if sorted(re.findall(r"(\w+)\(", added["sylvite.h"])) != added["exported_symbols.txt"].split():
        yield "the worked example exports other functions than it declares"
    for block in blocks(*PAGES):
        if block.language == "cmake" and not block.path and block.code not in projects:
            yield f"{block.place}: no consumer test has this project file"
        for line in re.findall(r".*\$\(pkg-config.*", block.code):
            if line not in pkg_config_commands():
                yield f"{block.place}: linking.md does not have the command {line}"


def references(_: argparse.Namespace) -> list[str]:
    return [*broken_links(), *missing_files(), *untested_snippets()]


def has_device() -> bool:
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


def programs(arguments: argparse.Namespace) -> Iterator[str]:
    """Compiles each program by linking.md's own commands, and runs it."""
    export, *commands = pkg_config_commands()
    flags = ["-Wall", "-Wpedantic", "-Werror"]
    if arguments.cuda:
        runtime, *includes = arguments.cuda
        flags += [runtime, f"-Wl,-rpath,{Path(runtime).parent}"]
        flags += [f"-isystem{folder}" for folder in includes]
    preamble = [
        export.replace("/lib/", f"/{arguments.libdir}/"),
        f'cc() {{ command {arguments.cc} "$@" {shlex.join(flags)}; }}',
        f'c++() {{ command {arguments.cxx} "$@" {shlex.join(flags)}; }}',
    ]
    wanted = [
        block
        for block in blocks(*PAGES)
        if block.language in ("c", "cpp") and not block.path
        if ("#include <cuda" in block.code) == bool(arguments.cuda)
    ]
    if not wanted:
        yield "no page has such a program"
    if arguments.cuda and not has_device():
        sys.exit(SKIPPED)
    with tempfile.TemporaryDirectory() as folder:
        # The installed prefix has a space in its name, which those commands cannot take.
        prefix = shutil.copytree(arguments.prefix, f"{folder}/prefix")
        for block in wanted:
            source = f"app.{block.language}"
            Path(folder, source).write_text(block.code, "utf-8")
            command = next(line for line in commands if source in line.split())
            result = subprocess.run(
                ["bash", "-ec", "\n".join([*preamble, command, "./app"])],
                cwd=folder,
                env={**os.environ, "PREFIX": prefix},
                capture_output=True,
                text=True,
                check=False,
            )
            print(f"{block.place}: status {result.returncode}")
            if result.returncode:
                yield f"{block.place} failed:\n{result.stdout}{result.stderr}"
            elif block.output is not None and result.stdout != block.output:
                yield f"{block.place} printed\n{result.stdout}but the page shows\n{block.output}"


def extract(arguments: argparse.Namespace) -> list[str]:
    """Writes each block of the worked example to its path under a folder."""
    for block in blocks(*PAGES):
        file = arguments.folder / block.path
        # An unchanged file keeps its time, so that it is not compiled again.
        if block.path and not (file.exists() and file.read_text("utf-8") == block.code):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(block.code, "utf-8")
    return []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for command in (references, programs, extract):
        commands.add_parser(command.__name__).set_defaults(command=command)
    for name in ("prefix", "libdir", "--cc", "--cxx"):
        commands.choices["programs"].add_argument(name)
    commands.choices["programs"].add_argument("--cuda", nargs="+", help="cudart, then its headers")
    commands.choices["extract"].add_argument("folder", type=Path)
    arguments = parser.parse_args()
    sys.exit("\n".join(arguments.command(arguments)) or None)


if __name__ == "__main__":
    main()
