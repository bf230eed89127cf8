"""Every benchmark in turn, each in a process of its own."""

import subprocess
import sys

BENCHMARKS = [
    ["encoding", "--every", "10"],
    ["greedy"],
    ["searching"],
    ["racing"],
    ["scaling"],
    ["rows"],
    ["serving"],
    ["filling"],
    ["training"],
    ["workers"],
    ["calibration"],
]

for name, *arguments in BENCHMARKS:
    print(f"\n== {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)
