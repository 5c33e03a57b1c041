"""Run a command, and print its seconds and peak megabytes.

A process inherits the memory peak of its parent, so the parent must be as small as this one.
"""

import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(seconds, peak / 2 ** (20 if sys.platform == "darwin" else 10))
    sys.exit(status)
