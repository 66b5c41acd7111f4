"""Makes what a release would publish: a source archive, a wheel, and the C library's archive.

The two binaries come from one build, of the source archive. Its compiler links against glibc 2.28,
so that they run on older systems than this one. Only the kernels are taken from the usual build.
"""

import shutil
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from tools import conda, packages
from tools.workspace import BUILD, PYTHON, ROOT, announce, run

PLATFORM = "manylinux_2_28_x86_64"
# The oldest Python of the wheel, and the oldest GCC that Sylvite supports.
TOOLCHAIN = "python=3.12", "gxx_linux-64=12", "sysroot_linux-64=2.28"


def only(folder: Path, pattern: str) -> Path:
    (found,) = folder.glob(pattern)
    return found


def build_wheel(source: Path, folder: Path) -> Path:
    """Leaves CMake's own files in folder/build, from which the C library can be installed."""
    programs = conda.install("manylinux", *TOOLCHAIN) / "bin"
    prefix = programs / "x86_64-conda-linux-gnu"
    definitions = {
        "CMAKE_C_COMPILER": f"{prefix}-gcc",
        "CMAKE_CXX_COMPILER": f"{prefix}-g++",
        "SYLVITE_GNU_LD": f"{prefix}-ld.bfd",
        # libgcc stays shared: an exception that passes into PyTorch needs the same unwinder.
        "CMAKE_MODULE_LINKER_FLAGS": "-static-libstdc++",
        # Its arithmetic helpers are linked in, since old systems' copies lack those for f16.
        "CMAKE_CXX_STANDARD_LIBRARIES": "-lgcc",
        "CMAKE_INSTALL_LIBDIR": "lib",
        "SYLVITE_INSTALL": "ON",
        "SYLVITE_PREBUILT_KERNELS": BUILD / "kernels",
        "SYLVITE_TUNING_DIR": "",
    }
    settings = [f"-Ccmake.define.{name}={value}" for name, value in definitions.items()]
    settings += [f"-Cbuild-dir={folder / 'build'}", "-Cinstall.components=python"]
    pip = PYTHON, "-m", "pip", f"--python={programs / 'python'}"
    run(*pip, "wheel", "--no-deps", f"--wheel-dir={folder}", *settings, source)
    return only(folder, "*.whl")


def make_portable(wheel: Path, folder: Path) -> Path:
    """Fails unless the wheel keeps to its platform's libraries and to Python's stable ABI."""
    run("wheel", "unpack", f"--dest={folder}", wheel)
    # conda's compiler gives every binary the path of its own libraries.
    run("patchelf", "--remove-rpath", only(folder, "*/sylvite/_core.abi3.so"))
    run("wheel", "pack", f"--dest-dir={wheel.parent}", only(folder, "*/"))
    run("auditwheel", "repair", f"--plat={PLATFORM}", "--only-plat", f"--wheel-dir={folder}", wheel)
    portable = only(folder, "*.whl")
    run("abi3audit", "--strict", portable)
    return portable


def pack_library(build: Path, tree: Path) -> Path:
    run("cmake", "--install", build, "--component", "Unspecified", "--prefix", tree)
    return Path(shutil.make_archive(str(tree), "gztar", tree.parent, tree.name, owner="root"))


def make(output: Path) -> None:
    packages.install("dist")
    output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as name:
        folder = Path(name)
        announce("Packing the source")
        run(PYTHON, "-m", "build", "--sdist", f"--outdir={folder}", ROOT)
        source = only(folder, "*.tar.gz")
        release = source.name.removesuffix(".tar.gz")
        with tarfile.open(source) as archive:
            archive.extractall(folder)

        announce("Building the wheel and the C library from it")
        wheel = make_portable(build_wheel(folder / release, folder), folder / "portable")
        library = pack_library(folder / "build", folder / f"lib{release}-linux-x86_64")
        for file in (source, wheel, library):
            announce(f"Wrote {shutil.copy(file, output)}, {file.stat().st_size / 1e6:.1f} MB")
