"""The reader takes every result of 0.1, however it was saved, and gives a bad file's cause."""

import json
import subprocess
import sys
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import TestCase

from stored import FIELDS, FROZEN, GOOD, edited, signed, with_own_field, write_bad_files

from tools.tuning import autoschedule, format_1, kernels
from tools.tuning.recipe import BadResultError


class InFolder(TestCase):
    def setUp(self):
        folder = TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def read(self, data):
        (self.folder / "result.json").write_bytes(data)
        return format_1.read(self.folder / "result.json")


class FirstRelease(TestCase):
    def test_no_file_has_changed(self):
        everything = b"".join(path.name.encode() + path.read_bytes() for path in FROZEN)
        self.assertEqual(sha256(everything).hexdigest()[:32], "84380d6e3c8df81252c3f3abd675a2a0")

    def test_every_file_is_read_as_it_was_written(self):
        for path in FROZEN:
            with self.subTest(path.name):
                stored, recipe = json.loads(path.read_text()), format_1.read(path)
                self.assertEqual(asdict(recipe), {name: stored[name] for name in FIELDS})
                name = kernels.description(recipe)[0]
                self.assertEqual(name, f"{stored['operator']}_tuned_{stored['check']}")

    def test_the_files_have_every_kind_that_the_release_could_store(self):
        recipes = list(map(format_1.read, FROZEN))
        kinds = {(r.operator, r.isa == "cuda", r.variant, r.form) for r in recipes}
        self.assertEqual(len(kinds), 16)
        self.assertEqual({r.dtype for r in recipes}, {"f16", "bf16", "f32", "f64", "i8"})
        autoschedulers = {"", "Adams2019", "Anderson2021", "Li2018", "Mullapudi2016"}
        self.assertEqual({r.autoscheduler for r in recipes}, autoschedulers)


class Files(InFolder):
    def test_a_good_file_is_read_however_it_was_saved(self):
        odd_text = b'"]; \\" \\\\ \\u00e9 \\udc00 \xe9 ${x} // ["'
        ways = {
            "from Windows": b"\xef\xbb\xbf" + GOOD.replace(b"\n", b"\r\n"),
            "in another order": json.dumps(json.loads(GOOD), sort_keys=True).encode(),
            "with its times": edited("autoscheduled", measured={"threads": 2, "seconds": 1e-5}),
            "with odd values": with_own_field(b'[{"a": [-1.5e-3, null, {}]}, ' + odd_text + b"]"),
            "with a long number": with_own_field(b"9" * 9000),
            "of the most levels": with_own_field(b"[" * 15 + b"]" * 15),
            "of the most bytes": GOOD.ljust(16384),
        }
        for way, data in ways.items():
            with self.subTest(way):
                self.assertEqual(self.read(data), self.read(GOOD))

    def test_a_result_for_other_algorithms_is_autoscheduled_again(self):
        recipe = self.read(signed("autoscheduled", algorithms="halide-20.0.0 revision-7"))
        self.assertIn("autoscheduler=Mullapudi2016", kernels.description(recipe))

    def test_a_bad_file_is_refused_with_its_cause(self):
        for path, cause in write_bad_files(self.folder).items():
            with self.subTest(f"{path.name}: {cause}"):
                with self.assertRaises(BadResultError) as refusal:
                    format_1.read(path)
                self.assertEqual(str(refusal.exception)[: len(cause)], cause)


class AutoschedulingStep(InFolder):
    def generate(self, script):
        """A shell script stands in for the generator. Gives the verdict, warnings and object."""
        (self.folder / "origin").write_text("my $results/a.json")
        step = sys.executable, autoschedule.__file__, "k.o", "origin", "cc", "sh", "-c", script
        done = subprocess.run(step, cwd=self.folder, capture_output=True, text=True, check=True)
        verdict = (self.folder / "k.verdict.h").read_text()
        return verdict, done.stderr, (self.folder / "k.o").read_bytes()

    def test_a_safe_kernel_is_kept(self):
        outcome = self.generate("echo kernel > k.o; echo 'f.parallel(x);' > k.schedule.h")
        self.assertEqual(outcome, ("#define keep_k 1\n", "", b"kernel\n"))

    def test_any_other_is_left_out_with_a_warning(self):
        scripts = {
            "uses atomics": "echo kernel > k.o; echo 'f.atomic();' > k.schedule.h",
            "allows races": "echo kernel > k.o; echo 'f.allow_race_conditions();' > k.schedule.h",
            "cannot be generated:\nNo schedule": "echo No schedule >&2; exit 1",
        }
        for cause, script in scripts.items():
            with self.subTest(cause):
                verdict, warning, empty_object = self.generate(script)
                self.assertEqual(verdict, "#define keep_k 0\n")
                self.assertIn(f"my $results/a.json: its autoscheduled kernel {cause}", warning)
                self.assertEqual(empty_object[:4], b"\x7fELF")
