"""What configuring a build makes of a folder of tuning results. It borrows this build's kernels."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import TestCase, skipIf

from stored import GOOD, sample, write_bad_files

ROOT = Path(__file__).parents[2]
KERNELS = Path(os.environ["KERNELS"])
WITHOUT_PYTHON = "-DCMAKE_DISABLE_FIND_PACKAGE_Python=ON"


def cmake(*arguments):
    """Gives the status, and what it printed without the line breaks that it adds."""
    command = os.environ["CMAKE"], *arguments
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=300, check=False
    )
    return done.returncode, " ".join(os.fsdecode(done.stdout).split())


class Configuring(TestCase):
    def setUp(self):
        work = TemporaryDirectory()
        self.addCleanup(work.cleanup)
        self.work = Path(work.name)
        self.build, self.results = self.work / "build", self.work / "my [résults] #1"
        self.results.mkdir()

    def configure(self, *options, kernels=KERNELS):
        parts = "-DSYLVITE_BUILD_TESTS=OFF", "-DSYLVITE_BUILD_EXAMPLES=OFF"
        folders = f"-DSYLVITE_TUNING_DIR={self.results}", f"-DSYLVITE_PREBUILT_KERNELS={kernels}"
        cuda = f"-DSYLVITE_CUDA={(KERNELS / 'cuda').is_dir()}"
        return cmake("-S", ROOT, "-B", self.build, "-GNinja", *parts, *folders, cuda, *options)

    def make(self, target):
        status, printed = cmake("--build", self.build, "--target", target)
        self.assertEqual(status, 0, printed)
        return printed

    def table(self):
        return (self.build / "generated" / "tables" / "sylvite_tuned.cpp").read_text()

    def kernels_with_samples(self):
        """As if this build had compiled the samples into its main archive."""
        kernels = self.work / "kernels"
        kernels.mkdir()
        for each in KERNELS.iterdir():
            if each.name != "sylvite_tuned":
                (kernels / each.name.replace("_with_tunings", "")).symlink_to(each)
        return kernels

    def test_each_bad_file_gets_a_warning(self):
        causes = write_bad_files(self.results)
        for name in ("a;b", "a[b", "a]b", 'a"b', "a${b", "a|b", "a\\b", 'a")\nmessage(b'):
            (self.results / f"{name}.json").write_bytes(GOOD)
            causes[self.results / f"{name}.json".replace("\n", " ")] = "its name has"
        status, printed = self.configure()
        self.assertEqual(status, 0, printed)
        self.assertEqual([p for p, cause in causes.items() if f"{p}: {cause}" not in printed], [])
        # The build must be able to check its inputs, and find them unchanged.
        self.assertNotIn("Configuring", self.make("build.ninja"))

    def test_good_files_of_any_other_name_are_taken_and_watched(self):
        odd = self.results / os.fsdecode(b"it's (@table@) #1 & 100% \xe9 \xc3\xa9.json")
        odd.write_bytes(GOOD)
        (self.results / "copy.json").write_bytes(GOOD)
        (self.results / "gpu.json").write_bytes(sample("bags_cuda"))
        status, printed = self.configure("-DSYLVITE_CUDA=OFF", kernels=self.kernels_with_samples())
        self.assertEqual(status, 0, printed)
        self.assertNotIn("Warning at", printed)
        self.assertIn("copy.json was autoscheduled for halide-21.0.0 revision-1. No run", printed)
        self.assertIn("gpu.json: it is for CUDA, and SYLVITE_CUDA is off", printed)
        self.assertEqual(self.table().count("&matmul_tuned_0a42233c29a67c8a"), 1)
        self.assertNotIn("embedding_bag_tuned_014177f460f1e2ee", self.table())
        self.assertNotIn("Configuring", self.make("sylvite_tuned"))

        odd.write_bytes(sample("scan"))
        self.make("build.ninja")
        self.assertIn("&logcumsumexp_tuned_b16ed8e637cca45c", self.table())
        (self.results / "new.json").write_bytes(sample("bags"))
        self.make("build.ninja")
        self.assertIn("&embedding_bag_tuned_6783bdc3a64b8347", self.table())

    @skipIf(any(ROOT.glob("schedules/tuned/*.json")), "this checkout has results of its own")
    def test_python_is_needed_only_once_there_is_a_file(self):
        status, printed = self.configure(WITHOUT_PYTHON)
        self.assertEqual(status, 0, printed)
        self.make("sylvite_tuned")
        (self.results / "first.json").write_bytes(GOOD)
        status, printed = self.configure(WITHOUT_PYTHON)
        self.assertNotEqual(status, 0)
        self.assertIn(f"the tuning results in {self.results} needs Python 3.10", printed)
