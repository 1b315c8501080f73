"""Prints the microseconds of one evaluation from Python, for each formula file that it is given."""

import sys
import timeit
from pathlib import Path

import poolcast

CALLS = 20_000

for name in sys.argv[1:]:
    formula = poolcast.Formula(Path(name), slots=4)
    call = 'formula.evaluate({"PendingTasks": 6}).targets.dedicated'
    print(1e6 * min(timeit.repeat(call, globals={"formula": formula}, number=CALLS, repeat=25)) / CALLS)
