"""Seeded mutations of stored results. Each is read exactly, or is left out with a one-line cause.

For a longer run, set SYLVITE_MUTATIONS to their number.
"""

import json
import os
import re
from collections import Counter
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from unittest import TestCase

from stored import FIELDS, FROZEN, check_of

from tools.tuning import format_1, kernels
from tools.tuning.recipe import BadResultError

MUTATIONS = int(os.environ.get("SYLVITE_MUTATIONS", "4000"))
SAMPLES = [json.loads(path.read_text()) for path in FROZEN]
# Words that no stored result has.
STRANGERS = {
    "operator": ["convert", "matmul_cuda"],
    "dtype": ["i32", "c64"],
    "isa": ["best", "neon"],
    "shape": ["7", "2x3x4,5x4x6", "1x" * 15 + "1"],
    "options": ["mode=min", "dim=-1", "dim=1 reverse"],
    "variant": ["totals", "argmax"],
    "form": ["complex", "off"],
    "tile": ["8", "8x1x1"],
    "settings": ["type=float64", "target=host", "STRICT"],
    "algorithms": ["halide-20.0.0 revision-1"],
}
NUMBERS = ["0", "1", "2", "4", "8", "16", "64", "256", "08", "2147483647", "2147483648"]
SYNTAX = [*'\0;[]{}\n\\"@ ,', "${", "$<", "-NOTFOUND", "/**/", "x1", r"\u0000", r"\udc00", "\ufeff"]

CAUSE = re.compile(r"(it|its|in its) [ -~]+")
SETTING = re.compile(
    r"(prefetch_distance|part_steps)=\d{1,2}|autoscheduler\.parallelism=\d{1,10}|estimated=[\dx]+"
    r"|autoscheduler=(Mullapudi2016|Li2018|Adams2019|Anderson2021)"
)
CALL = re.compile(
    r"TunedOperator::\w+, \w+, kCall<((\d{1,10}, ){1,16}kEndOfShape(, )?){1,2}[\w, ]*>"
)
WORD = re.compile(r"[\w:]*", re.ASCII)


def spliced(draw, text):
    at = draw.randint(0, len(text))
    piece = draw.choice([*SYNTAX, "", chr(draw.randrange(256))])
    count = draw.randrange(3000) if draw.random() < 0.1 else 1
    return text[:at] + piece * count + text[at + draw.choice([0, 0, 1, 5]) :]


def renumbered(draw, text):
    start, end = draw.choice([each.span() for each in re.finditer(r"\d+", text)] or [(0, 0)])
    return text[:start] + draw.choice(NUMBERS) + text[end:]


def change_field(draw, fields):
    name = draw.choice(FIELDS)
    old, stranger = str(fields[name]), draw.choice(STRANGERS[name])
    values = [draw.choice(SAMPLES)[name], renumbered(draw, old)] * 2
    values += [stranger, f"{old} {stranger}", spliced(draw, old)]
    if draw.random() < 0.1:
        name, values = draw.choice([name, "format", "measured"]), [None, True, 1, 1.5, "1", [old]]
    fields[name] = draw.choice(values)


def mutation(draw):
    """Most have the right check, since the reader looks no further at one that has not."""
    fields = dict(draw.choice(SAMPLES))
    for _ in range(draw.choice([0, 1, 1, 1, 2, 3])):
        change_field(draw, fields)
    text = json.dumps(fields | {"check": check_of(fields)}, indent=draw.choice([None, 2]))
    if draw.random() < 0.2:
        text = spliced(draw, text)
    return text.encode(draw.choice(["utf-8", "utf-8", "latin-1"]), errors="replace")


class Mutations(TestCase):
    def check_acceptance(self, recipe, data):
        stored = json.loads(data.decode("utf-8-sig", errors="replace"))
        self.assertEqual(recipe.as_json(), {name: stored[name] for name in recipe.as_json()})
        self.assertEqual(stored["check"], check_of(stored))
        self.assertEqual(len(recipe.parameters), len(recipe.settings.split()))
        for word in kernels.description(recipe):
            self.assertTrue(any(kind.fullmatch(word) for kind in (SETTING, CALL, WORD)), word)

    def verdict(self, path, data):
        path.unlink(
            missing_ok=True
        )  # Writing over a file makes some file systems wait for the disk.
        path.write_bytes(data)
        try:
            recipe = format_1.read(path)
        except BadResultError as cause:
            self.assertTrue(CAUSE.fullmatch(str(cause)), cause)
            return re.sub(r'is ".*|JSON: .*|\d+', "", str(cause))
        self.check_acceptance(recipe, data)
        return "accepted"

    def test_each_is_read_exactly_or_left_out(self):
        verdicts = Counter()
        with TemporaryDirectory() as folder:
            for seed in range(MUTATIONS):
                data = mutation(Random(seed))
                with self.subTest(seed=seed, data=data[:1000]):
                    verdicts[self.verdict(Path(folder) / "result.json", data)] += 1
        # The mutations must go on reaching both outcomes, and the rule for every field.
        self.assertGreater(verdicts["accepted"], MUTATIONS / 10)
        self.assertEqual([name for name in FIELDS if not verdicts[f'its "{name}" ']], [])
