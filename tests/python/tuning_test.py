"""./dev tune, on calls that are small enough to be quick. No test depends on who wins."""

import json
import os
import re
import signal
import subprocess
from itertools import product
from pathlib import Path

import pytest

from tools.build import Part, build, compile_commands
from tools.tuning import format_1, kernels, processes, run
from tools.tuning.candidates import SCAN_STRIP_BYTES, Candidate, candidates
from tools.tuning.case import DTYPE_BYTES, ISAS, Case, parse_shapes
from tools.tuning.outcome import Outcome
from tools.tuning.processes import CandidateError, Driver, compile_candidate
from tools.tuning.recipe import write_json
from tools.workspace import ROOT


def tune(folder, *options):
    command = [ROOT / "dev", "tune", "--into", folder, *options]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def interrupted(process, candidate):
    for line in process.stdout:
        if re.match(rf"\[{candidate}/\d+, \d+ s left", line):
            process.send_signal(signal.SIGINT)
            return line + process.communicate()[0]
    raise AssertionError(f"the run ended before candidate {candidate}")


def test_autoschedulers_get_timed_lines_and_a_run_carries_on(tmp_path):
    options = "matmul", "--shape", "2x24x40,1x40x32", "--budget", "600"
    first = interrupted(tune(tmp_path, *options), 7)
    for name in ("default", "Adams2019", "Mullapudi2016", "Li2018"):
        assert re.search(rf"^{name} +[0-9.]+ [um]s ", first, re.MULTILINE), first
    second = interrupted(tune(tmp_path, *options), 8)
    assert re.search(r"^Adams2019 +[0-9.]+ [um]s ", second, re.MULTILINE), second


@pytest.mark.skipif("CUDA_SIM" not in os.environ, reason="needs the simulator")
@pytest.mark.parametrize(
    ("operator", "shape", "candidate"),
    [
        ("matmul", "3x50x200,1x200x72", "Anderson2021"),
        ("embedding_bag", "100x64,8x10", "sum 4x4"),
        ("logcumsumexp", "64x300", "rows 512x8 part_steps=8"),
    ],
)
def test_simulated_candidates_are_checked_but_not_timed(tmp_path, operator, shape, candidate):
    process = tune(tmp_path, operator, "--shape", shape, "--isa", "cuda", "--budget", "600")
    output = process.communicate()[0]
    assert re.search(rf"^{candidate} +correct; only a GPU", output, re.MULTILINE), output
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["matmul", "--shape", "3x4,5x6"], "4 and 5, differ"),
        (["matmul", "--shape", "2x3x4,5x4x6"], "2 and 5 do not broadcast"),
        (["matmul", "--shape", "3x0,0x6"], "sizes above 0"),
        (["matmul", "--shape", "3x4,4x6", "--dim", "0"], "--dim is for logcumsumexp"),
        (["logcumsumexp", "--shape", "3x4", "--dim", "2"], "rank 2"),
        (["embedding_bag", "--shape", "30x4"], "rows x width, then bags x length"),
    ],
)
def test_a_bad_call_is_refused_with_its_cause(tmp_path, options, cause):
    process = tune(tmp_path, *options)
    assert cause in process.communicate()[0]
    assert process.returncode != 0


def test_shapes_as_people_type_them():
    for typed in ("3X50, 50X7", " 3 x 50 ,50*7", "3\N{MULTIPLICATION SIGN}50,50x7"):
        assert parse_shapes(typed) == ((3, 50), (50, 7))


def calls(dtype):
    """Each side of every choice that candidates.py makes, and the largest shapes."""
    most = 2**31 - 1
    yield Case("matmul", dtype, ((3, 5, 40), (40, 7)))
    yield Case("matmul", dtype, ((most, most, 9), (2, 1, 50, 9)), transpose_b=True)
    yield Case("matmul", dtype, ((500, 3, 3), (500, 3, 1)))
    if dtype == "i8":
        return
    for width, mode in ((64, "sum"), (33, "mean"), (700, "sum"), (most, "max")):
        yield Case("embedding_bag", dtype, ((most, width), (2, most)), mode=mode)
    yield Case("logcumsumexp", dtype, ((most,) * 16,), dim=14, reverse=True)
    for steps, lanes in product((1, 17, 64, 100, 256, 257, 1024, 2048, 2049, 4097), (1, 48)):
        yield Case("logcumsumexp", dtype, ((steps, lanes),), dim=0)


@pytest.mark.parametrize("isa", [*ISAS[1:], "cuda"])
def test_a_build_accepts_every_candidate(tmp_path, isa):
    recipes = [
        candidate.recipe(case, isa)
        for dtype in DTYPE_BYTES
        for case in calls(dtype)
        for candidate in candidates(case, isa, 7)
    ]
    assert recipes
    for recipe in recipes:
        write_json(tmp_path / "result.json", recipe.as_json())
        assert format_1.read(tmp_path / "result.json") == recipe
        assert kernels.description(recipe)[0].endswith(recipe.check)


FROZEN = sorted(ROOT.glob("tests/tuning/release_0_1/*/*.json"))
FLAG_OF_ISA = {
    "baseline": "sse2",
    "avx2": "avx2",
    "avx512": "avx512vl",
    "avx512_dot": "avx512_bf16",
}


def frozen(on_cuda):
    paths = [path for path in FROZEN if (format_1.read(path).isa == "cuda") == on_cuda]
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


@pytest.fixture(scope="module")
def drivers():
    build("sylvite_tuning_cpu", parts=[Part.BENCH])
    if ROOT / "bench" / "tuning" / "cuda.cpp" in compile_commands():
        build("sylvite_tuning_cuda")


def check_call(recipe, library):
    """The driver fails unless the recipe's call reaches its kernel, and gets the right result."""
    driver = Driver.for_call(format_1.call_of(recipe), recipe.isa, threads=2)
    try:
        driver.open(600)
        assert driver.times(library, 0, 600) == []
    finally:
        driver.close()


@frozen(on_cuda=False)
def test_a_result_of_0_1_takes_its_call(drivers, tmp_path, path):
    recipe = format_1.read(path)
    library = compile_candidate(recipe, tmp_path, 600)
    if FLAG_OF_ISA[recipe.isa] not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"it compiles, but this processor lacks {recipe.isa}")
    check_call(recipe, library)


@pytest.mark.skipif("CUDA_SIM" not in os.environ, reason="needs the simulator")
@frozen(on_cuda=True)
def test_a_result_of_0_1_takes_its_simulated_call(drivers, tmp_path, path):
    recipe = format_1.read(path)
    check_call(recipe, compile_candidate(recipe, tmp_path, 600))


@pytest.mark.parametrize(
    ("case", "kind"),
    [
        # Each side of the rule by which a scan takes the fast path, which the tuner repeats.
        (Case("logcumsumexp", "f32", ((9, 24),)), "rows"),
        (Case("logcumsumexp", "f16", ((40, 15),)), "columns"),
        (Case("logcumsumexp", "f16", ((40, 23),)), "columns"),
        (Case("logcumsumexp", "bf16", ((256, 8),), dim=0), "columns"),
        (Case("logcumsumexp", "f32", ((255, 8),), dim=0), "columns"),
        (Case("logcumsumexp", "f64", ((200, 7),), dim=0), "columns"),
        (Case("embedding_bag", "f32", ((70000, 100), (30, 20))), "sum"),
        (Case("matmul", "bf16", ((500, 3, 3), (500, 3, 1))), "batched"),
    ],
)
def test_the_first_candidate_takes_its_call(drivers, tmp_path, case, kind):
    if "avx2" not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("this processor lacks AVX2")
    first = candidates(case, "avx2", 2)[0]
    assert first.variant == kind
    recipe = first.recipe(case, "avx2")
    check_call(recipe, compile_candidate(recipe, tmp_path, 600))


def test_autoschedulers_are_told_the_runtimes_strip():
    header = (ROOT / "runtime" / "scan" / "scan_kernels.h").read_text()
    assert f"kScanStripBytes = {SCAN_STRIP_BYTES};" in header


def test_a_winner_must_be_beyond_the_noise():
    assert Outcome.of("steady", [(1.1, 1)] * 9).wins
    assert not Outcome.of("slight", [(1.01, 1)] * 9).wins
    assert not Outcome.of("unsteady", [(0.8, 1), (1.1, 1), (1.4, 1)] * 3).wins


def test_a_candidate_that_runs_long_is_killed():
    driver = Driver("sleep", "600")
    with pytest.raises(CandidateError, match="killed after"):
        driver.open(0.1)
    assert driver.process is None


BAG_CANDIDATE = Candidate("sum", (1, 4), settings="prefetch_distance=8")


@pytest.fixture
def bag_run(drivers, tmp_path):
    started = run.Run(Case("embedding_bag", "f32", ((40, 32), (5, 3))), "baseline", 1, tmp_path)
    yield started
    started.driver.close()


def test_a_confirmed_winner_is_stored_at_once(bag_run, monkeypatch):
    times = bag_run.driver.times
    monkeypatch.setattr(bag_run.driver, "times", lambda *args: [(2, 1) for _ in times(*args)])
    assert bag_run.attempt(BAG_CANDIDATE, 600, float("inf")).note == "confirmed"
    stored = json.loads(bag_run.result.read_text())
    assert (stored["shape"], stored["options"], stored["tile"]) == ("40x32", "mode=sum", "1x4")


def test_an_earlier_winner_is_tried_first(bag_run):
    assert bag_run.untried()[0] != BAG_CANDIDATE
    write_json(bag_run.result, BAG_CANDIDATE.recipe(bag_run.case, "baseline").as_json())
    assert bag_run.untried()[0] == BAG_CANDIDATE


def test_a_wrong_candidate_is_refused(bag_run, monkeypatch, tmp_path):
    script = (processes.PROGRAMS / "compile_candidate.cmake").read_text()
    faulty = script.replace("${tuned_arguments}", "${tuned_arguments} variant=max")
    (tmp_path / "compile_candidate.cmake").write_text(faulty)
    monkeypatch.setattr(processes, "PROGRAMS", tmp_path)
    with pytest.raises(CandidateError, match="but should be"):
        bag_run.attempt(BAG_CANDIDATE, 600, float("inf"))
    assert not bag_run.result.exists()
