"""Formatters and linters, over every file that git tracks or would track."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from tools import packages
from tools.build import Part, build, compile_commands
from tools.workspace import HALIDE, PROCESSORS, ROOT, WORKSPACE, announce, environment, run

# Clang takes neither this flag nor GCC's precompiled headers.
GCC_ONLY = re.compile(r' -fno-gnu-unique| -include ("[^"]*cmake_pch\.hxx"|\S*cmake_pch\.hxx)')
LARGE_HEADERS = {
    **dict.fromkeys(("generators", "schedules"), HALIDE / "halide" / "include" / "Halide.h"),
    "tests": Path("/usr/include/gtest/gtest.h"),
}


def project_files(under: list[Path]) -> list[Path]:
    listing = subprocess.check_output(
        ["git", "--literal-pathspecs", "ls-files", "-coz", "--exclude-standard", "--", *under],
        cwd=ROOT,
        text=True,
    )
    return [ROOT / name for name in listing.split("\0") if (ROOT / name).is_file()]


def write_clang_commands() -> Path:
    """The build's compile commands as Clang takes them, and only one for each file."""
    entries = list(compile_commands().values())
    for entry in entries:
        entry["command"] = GCC_ONLY.sub("", entry["command"])
    (WORKSPACE / "compile_commands.json").write_text(json.dumps(entries))
    return WORKSPACE


def module_options(source: Path, folder: Path) -> list[str]:
    """Parsing its one large header is half of a file's time, so that is kept as a module."""
    room = source.relative_to(ROOT).parts
    header = LARGE_HEADERS.get(room[0])
    # The engines' tests have both headers, whose copies of the standard library would clash.
    if source.suffix == ".c" or room[1] == "engines" or not (header and header.exists()):
        return []
    options = ["-fmodules", "-fno-implicit-module-maps", f"-fmodules-cache-path={folder}"]
    options += [f"-fmodule-map-file={folder / header.stem}", f"-include{header}"]
    return [f"--extra-arg={each}" for each in options]


def write_module_maps(folder: Path) -> None:
    for header in LARGE_HEADERS.values():
        declaration = f'module {header.stem} [system] {{ header "{header}" export * }}'
        (folder / header.stem).write_text(declaration)


def lacking_toolkit(sources: list[Path]) -> list[Path]:
    """The sources that CMake left out, among cuda.cpp and those in a cuda/ folder."""
    built = compile_commands()
    cuda = (source for source in sources if "cuda" in (source.stem, source.parent.name))
    return [source for source in cuda if source not in built]


def clang_tidy(sources: list[Path]) -> None:
    build("all", parts=Part)  # Some sources include generated headers.
    announce("clang-tidy")
    for source in (left_out := lacking_toolkit(sources)):
        print(f"No CUDA toolkit: leaving out {source.relative_to(ROOT)}", flush=True)
    sources = [source for source in sources if source not in left_out]
    commands = write_clang_commands()

    def analyse(source: Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [
                "clang-tidy",
                "--quiet",
                "-p",
                commands,
                *module_options(source, Path(folder)),
                source,
            ],
            env=environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )

    failures = 0
    with TemporaryDirectory() as folder, ThreadPoolExecutor(PROCESSORS) as pool:
        write_module_maps(Path(folder))
        for done, result in enumerate(pool.map(analyse, sources)):
            print(f"[{done + 1}/{len(sources)}] {sources[done].relative_to(ROOT)}", flush=True)
            if result.returncode:
                failures += 1
                print(result.stdout, flush=True)
    if failures:
        sys.exit(f"dev: clang-tidy failed on {failures} of {len(sources)} files")


def lint(paths: list[Path], fix: bool) -> None:
    files = project_files([path.resolve() for path in paths])
    python = [file for file in files if file.suffix in {".py", ".pyi"} or file == ROOT / "dev"]
    sources = [file for file in files if file.suffix in {".c", ".cpp"}]
    headers = [file for file in files if file.suffix in {".h", ".hpp"}]
    if not (python or sources or headers):
        sys.exit("dev: those paths hold no C, C++ or Python file")
    packages.install("lint")
    if python:
        announce("ruff")
        run("ruff", "check", "--fix" if fix else "--no-fix", *python)
        run("ruff", "format", *([] if fix else ["--diff"]), *python)
        announce("mypy")
        run("mypy", f"--config-file={ROOT / 'pyproject.toml'}", f"--cache-dir={WORKSPACE / 'mypy'}")
    if sources or headers:
        announce("clang-format")
        run("clang-format", "--Werror", "-i" if fix else "--dry-run", *sources, *headers)
    if sources:
        clang_tidy(sources)
