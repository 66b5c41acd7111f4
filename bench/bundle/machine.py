"""The first GPU, and the software around it."""

import importlib.metadata
import importlib.util
import os
import platform
from ctypes import CDLL, byref, c_int, create_string_buffer
from dataclasses import dataclass
from pathlib import Path

SIMULATED = "CUDA_SIM" in os.environ

# From cuda.h's CUdevice_attribute.
L2_CACHE_SIZE, COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR = 38, 75, 76


@dataclass(frozen=True)
class Card:
    name: str
    capability: str
    cache_bytes: int
    cuda_version: str  # The newest that the driver runs.


def find_card() -> Card:
    """Raises OSError if there is no driver or no device."""
    driver = CDLL("libcuda.so.1")

    def call(function: str, *arguments: object) -> None:
        if status := driver[function](*arguments):
            raise OSError(f"{function} failed with CUDA error {status}")

    def integer(function: str, *arguments: int) -> int:
        value = c_int()
        call(function, byref(value), *arguments)
        return value.value

    call("cuInit", 0)
    device, version = integer("cuDeviceGet", 0), integer("cuDriverGetVersion")
    name = create_string_buffer(256)
    call("cuDeviceGetName", name, len(name), device)
    cache_bytes, major, minor = (
        integer("cuDeviceGetAttribute", attribute, device)
        for attribute in (L2_CACHE_SIZE, COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR)
    )
    cuda_version = f"{version // 1000}.{version % 1000 // 10}"
    return Card(name.value.decode(), f"{major}.{minor}", cache_bytes, cuda_version)


def packaged_cublas() -> list[Path]:
    """The cuBLAS that pip installs with PyTorch, which may be the machine's only one."""
    nvidia = importlib.util.find_spec("nvidia")
    folders = (nvidia and nvidia.submodule_search_locations) or []
    return [path for folder in folders for path in Path(folder).glob("*/lib/libcublas.so.*")]


def package_version(name: str) -> str:
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def describe(card: Card) -> dict[str, str]:
    module = Path("/proc/driver/nvidia/version")
    release = module.read_text().splitlines()[0] if module.exists() else "release unknown"
    return {
        "Card": f"{card.name}, capability {card.capability}, {card.cache_bytes >> 20} MiB of L2",
        "Driver": f"CUDA {card.cuda_version}; {release}",
        "cuBLAS from pip": ", ".join(map(str, packaged_cublas())) or "none",
        "System": platform.platform(),
        "Python": platform.python_version(),
        "PyTorch": package_version("torch"),
    }
