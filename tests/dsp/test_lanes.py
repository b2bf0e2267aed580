import shutil
import subprocess
import sys

from bearingflow.dsp import lanes

CALLER = """
from lanes import compile_cached, broadcast, sum_lanes

@compile_cached
def get_width():
    return sum_lanes(broadcast(1.0))

print(get_width(), len(get_width.stats.cache_hits))
"""


def test_edit_to_lanes_invalidates_numba_cache(tmp_path):
    def run_caller():
        command = [sys.executable, "-B", tmp_path / "caller.py"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    copy = tmp_path / "lanes.py"
    shutil.copy(lanes.__file__, copy)
    (tmp_path / "caller.py").write_text(CALLER)
    assert [run_caller(), run_caller()] == [["16.0", "0"], ["16.0", "1"]]
    copy.write_text(copy.read_text().replace("WIDTH = 16", "WIDTH = 8"))
    assert run_caller() == ["8.0", "0"]
