"""What `score --faithfulness` costs in this checkout and in another, such as an earlier release, with one model.

    python benchmarks/faithfulness.py --data FILE --model FOLDER --other CHECKOUT

The two take turns. Each runs as the command, in a process of its own.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from scaling import write_pairs

from kerasplaus import read_pairs


def score(checkout: Path, *arguments: str) -> tuple[float, dict[str, Any]]:
    command = [
        sys.executable,
        "-m",
        "kerasplaus",
        "score",
        "--labels",
        "entailment,contradiction",
        "--json",
        *arguments,
    ]
    began = time.perf_counter()
    done = subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=True)
    return time.perf_counter() - began, json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", default="esnli")
    parser.add_argument("--model", type=Path, required=True, help="a folder that both checkouts can read")
    parser.add_argument("--other", type=Path, required=True)
    parser.add_argument("--pairs", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    checkouts = (options.other, Path(__file__).parents[1])

    with tempfile.TemporaryDirectory() as scratch:
        data = write_pairs(read_pairs(options.data), options.pairs, Path(scratch, "pairs.jsonl"), numbered=False)
        given = ("--data", str(data), "--model", str(options.model.resolve()))
        plain = [score(checkout, *given)[0] for checkout in checkouts]
        rounds = [[score(checkout, *given, "--faithfulness") for checkout in checkouts] for _ in range(options.rounds)]
    other, here = np.median([[seconds for seconds, _ in each] for each in rounds], axis=0)
    theirs, ours = (scores["maps"] for _, scores in rounds[0])
    keys = ("comprehensiveness", "sufficiency", "kendall_tau_erasure")
    gap = max(abs((theirs[name][key] or 0) - (ours[name][key] or 0)) for name in theirs for key in keys)
    print("| Seconds | The other | This one | Speed-up |\n|---|---:|---:|---:|")
    print(f"| score | {plain[0]:.0f} | {plain[1]:.0f} | {plain[0] / plain[1]:.2f} |")
    print(f"| score --faithfulness | {other:.0f} | {here:.0f} | {other / here:.2f} |")
    print(f"\nThe numbers of faithfulness differ by at most {gap:.0e}.")


if __name__ == "__main__":
    main()
