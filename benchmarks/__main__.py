"""Every benchmark in turn, each in a process of its own."""

import subprocess
import sys

for name, *arguments in [["encoding", "--every", "10"], ["searching"], ["racing"], ["scaling"]]:
    print(f"\n== {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)
