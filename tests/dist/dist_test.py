"""What ./dev dist makes, installed outside the checkout as a user would."""

import re
import subprocess
import sys
from zipfile import ZipFile

import pytest

from tools.workspace import BUILD, ROOT

CLAIMED = re.findall(r"Python :: (3\.\d+)", (ROOT / "pyproject.toml").read_text())
WITHOUT_PYTORCH = """
import importlib.util, numpy, sylvite
assert not any(map(importlib.util.find_spec, ["halide", "torch"]))
try:
    sylvite.embedding_bag(numpy.ones((2, 2)), numpy.array([[2]]))
except IndexError:
    print(sylvite.matmul(numpy.ones(3), numpy.ones(3)))
"""
NOTICES = {
    "LICENSE": "Apache License",
    "LICENSE.Halide": "MIT CSAIL",
    "LICENSE.nanobind": "Wenzel Jakob",
    "LICENSE.robin-map": "Thibaut Goetghebuer-Planchon",
}


def output_of(*command):
    return subprocess.check_output(command, text=True)


def test_the_wheel_holds_the_package_and_its_notices_alone(released):
    with ZipFile(released("sylvite-*-cp312-abi3-manylinux_2_28_x86_64.whl")) as wheel:
        names = wheel.namelist()
        (metadata,) = {name.partition("/")[0] for name in names} - {"sylvite"}
        for name, holder in NOTICES.items():
            assert holder in wheel.read(f"{metadata}/licenses/{name}").decode()
    assert {"sylvite/py.typed", "sylvite/_core.pyi", "sylvite/distributed/__init__.py"} <= {*names}


def test_the_wheel_keeps_its_cpp_library_to_itself(released, tmp_path):
    with ZipFile(released("*.whl")) as wheel:
        module = wheel.extract("sylvite/_core.abi3.so", tmp_path)
    assert not re.search(r"libstdc\+\+|RPATH|RUNPATH", output_of("readelf", "--dynamic", module))
    exported = output_of("nm", "--dynamic", "--defined-only", "--just-symbols", module).split()
    assert exported == ["PyInit__core"]


@pytest.mark.parametrize("version", ["3.12", CLAIMED[-1]])
def test_the_wheel_runs(version, released, clean_python, request):
    run = clean_python(version)
    run("-m", "pip", "install", released("*.whl"))
    assert run("-c", WITHOUT_PYTORCH) == "3.0\n"
    if torch := request.config.getoption("--torch"):
        run("-m", "pip", "install", f"torch=={torch}.*", "pytest")
        readme = (ROOT / "README.md").read_text()
        run("-c", "\n".join(re.findall(r"^```python\n(.*?)^```", readme, re.MULTILINE | re.DOTALL)))
        for script in ROOT.glob("tests/python/frozen/*.py"):
            run("-m", "torch.distributed.run", "--standalone", script)


def test_the_oldest_python_builds_the_source_from_a_git_url(unpacked, clean_python):
    source = unpacked("sylvite-*.tar.gz")
    git = "git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"
    for command in (["init"], ["add", "."], ["commit", "--message=Unpack"]):
        output_of(*git, *command)
    run = clean_python(CLAIMED[0])
    kernels = f"--config-settings=cmake.define.SYLVITE_PREBUILT_KERNELS={BUILD / 'kernels'}"
    # Only the packaging is in question.
    unoptimised = "--config-settings=cmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0"
    run("-m", "pip", "install", kernels, unoptimised, f"git+{source.as_uri()}")
    assert run("-c", WITHOUT_PYTORCH) == "3.0\n"


def test_the_c_library_builds_the_manuals_programs_with_pkg_config(unpacked):
    check = sys.executable, ROOT / "tests" / "manual" / "check.py", "programs"
    printed = output_of(*check, unpacked("libsylvite-*.tar.gz"), "lib", "--cc=cc", "--cxx=c++")
    assert re.search(r"README.md:\d+: status 0", printed)


def test_cmake_finds_the_c_library(unpacked, tmp_path):
    prefix, project = unpacked("libsylvite-*.tar.gz"), ROOT / "tests" / "consumers" / "find_package"
    output_of("cmake", "-GNinja", project, f"-B{tmp_path}", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", tmp_path)
    assert output_of(tmp_path / "app").startswith("Sylvite ")
