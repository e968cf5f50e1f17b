"""Time and memory of the starter config at 1, 10 and 100 times its number of trials."""

import sys
import tempfile
from pathlib import Path

from measure import process

STARTER = Path(__file__).parents[1] / "config/examples/starter.yaml"
REPLICA = str(Path(sys.executable).with_name("replica"))

if __name__ == "__main__":
    for trials in (100, 1000, 10000):
        with tempfile.TemporaryDirectory() as folder:
            setting = f"experiments={{my_sweep: {{trials: {trials}}}}}"
            command = [REPLICA, "run", str(STARTER), "-d", folder, "--cores", "2"]
            time, memory = process([*command, "--config", setting])
            size = Path(folder, "results/my_sweep/simulation.nc").stat().st_size / 2**20
        print(f"{trials:6} trials: {time:5.1f} s, peak {memory:.0f} MiB, stored {size:.1f} MiB")
