"""Files for the tests beside this one: 0.1's own, and changed copies of them."""

import json
import os
from hashlib import sha256
from pathlib import Path

RELEASE_0_1 = Path(__file__).parent / "release_0_1"
FROZEN = sorted(RELEASE_0_1.glob("*/*.json"))
FIELDS = (
    *("operator", "dtype", "isa", "shape", "options"),
    *("variant", "form", "tile", "settings", "algorithms"),
)


def sample(name):
    return (RELEASE_0_1 / "samples" / f"{name}.json").read_bytes()


def check_of(fields):
    """As docs/tuning.md defines it."""
    lines = "".join(f"{fields.get(name)}\n" for name in FIELDS)
    return sha256(lines.encode(errors="surrogatepass")).hexdigest()[:16]


def edited(name, **changes):
    return json.dumps(json.loads(sample(name)) | changes).encode()


def signed(name, **changes):
    """A changed sample that has the right check."""
    return edited(name, **changes, check=check_of(json.loads(sample(name)) | changes))


GOOD = sample("autoscheduled")
NOT_JSON = "it is damaged: it is not JSON"
SIZES = "autoscheduler.parallelism=2 estimated=96x64x48"


def with_own_field(value):
    return GOOD.replace(b"{", b'{"own": ' + value + b",")


# The start of each file's cause, and its bytes.
BAD_FILES = [
    (NOT_JSON, GOOD[:90]),
    (NOT_JSON, GOOD + GOOD),
    (NOT_JSON, b"/* */" + GOOD),
    (NOT_JSON, with_own_field(b"NaN")),
    (f"{NOT_JSON}, or nests", b"[" * 16000),
    (f"{NOT_JSON}, or nests", with_own_field(b"[" * 16 + b"]" * 16)),
    ("it is damaged: it is empty", b""),
    ("it is damaged: it is empty, or larger than 16 KiB", GOOD + b" " * 20000),
    ("it is damaged, or was not saved as UTF-8", GOOD + b"\0more"),
    ("it is damaged, or was not saved as UTF-8", GOOD.decode().encode("utf-16")),
    # Bad fields.
    ("it has format 2", edited("autoscheduled", format=2)),
    ("it is damaged, or is no tuning result", edited("autoscheduled", format="1")),
    ("it is damaged, or is no tuning result", edited("autoscheduled", format=True)),
    ("it is damaged, or is no tuning result", b"[" + GOOD + b"]"),
    ('it is damaged: "tile"', GOOD.replace(b'"tile"', b'"tiles"')),
    ('it is damaged: "form"', edited("autoscheduled", form=None)),
    ("it is damaged or was edited", edited("autoscheduled", tile="2x2")),
    ('it is damaged: "shape"', edited("autoscheduled", shape="1>}; #error")),
    ('it is damaged: "shape"', signed("bags", shape="100x40\0>}")),
    ('it is damaged: "shape"', signed("bags", shape="100x40\n")),
    ('it is damaged: "settings"', signed("bags", settings="a=1 " * 3000)),
    # Calls that no operator takes.
    ('its "operator"', signed("bags", operator="convert")),
    ('its "isa"', signed("bags", isa="neon")),
    ('its "dtype"', signed("bags", dtype="i8")),
    ('its "dtype"', signed("scan", dtype="i8")),
    ('its "shape" is', signed("bags", shape="100x40x2")),
    ('its "shape" is', signed("scan", shape="100x48,2")),
    ('its "shape" is', signed("product", shape="200,200x72")),
    ('its "shape" or "settings" has 2147483648', signed("bags", shape="2147483648x40")),
    ('its "shape" has more than 16', signed("scan", shape="1x" * 16 + "1")),
    ('in its "shape" the sizes to sum over', signed("product", options="transpose_b")),
    ('in its "shape" the batch sizes 3 and 2 do', signed("product", shape="3x50x200,2x200x72")),
    ('its "options" is', signed("bags", options="")),
    ('its "options" is', signed("product", options="mode=sum")),
    ('its "options" has dim=2', signed("scan", options="dim=2")),
    # Kernels that do not suit the call.
    ('its "variant"', signed("bags", variant="max")),
    ('its "variant"', signed("scan", variant="totals")),
    ('its "variant"', signed("product", variant="tiled")),
    ('its "variant"', signed("product_cuda", variant="packed")),
    ('its "form"', signed("product", form="pairs")),
    ('its "form"', signed("product", dtype="i8", form="quads")),
    ('its "form"', signed("scan", form="gradient")),
    ('its "tile"', signed("product", tile="1000x1000")),
    ('its "tile"', signed("product_cuda", tile="24x1")),
    ('its "tile"', signed("bags_cuda", tile="2x8")),
    ('its "tile"', signed("scan_cuda", shape="129x48")),
    ('its "settings"', signed("scan_cuda", settings="part_steps=0")),
    *(
        ('its "settings"', signed("bags", settings=f"prefetch_distance=8 {word}"))
        for word in ("type=float64", "target=host", "variant=max", "a=1", "autoscheduler=Absent")
    ),
    ('its "settings"', signed("autoscheduled", settings=f"autoscheduler=Absent {SIZES}x1x1x0")),
    ('its "settings"', signed("autoscheduled", settings=f"autoscheduler=Li2018 {SIZES}")),
    ('its "settings"', signed("autoscheduled", isa="cuda", variant="direct")),
    ('its "settings"', signed("autoscheduled", algorithms="")),
    ('its "algorithms"', signed("autoscheduled", algorithms="newest")),
    ('its "algorithms"', signed("bags_cuda", algorithms="halide-21.0.0 revision-1")),
]


def write_bad_files(folder):
    """Gives the start of the cause for each path."""
    causes = {}
    for number, (cause, data) in enumerate(BAD_FILES):
        (folder / f"{number}.json").write_bytes(data)
        causes[folder / f"{number}.json"] = cause
    (folder / "directory.json").mkdir()
    (folder / "dangling.json").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.json")
    for name in ("directory", "dangling", "pipe"):
        causes[folder / f"{name}.json"] = "it is not a file"
    return causes
