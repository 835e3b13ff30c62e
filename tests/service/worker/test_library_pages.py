import subprocess
import sys

SCRIPT = """
import re
import av, numpy as np
from highlightd.service.worker.library_pages import release_library_pages

def read_resident_file_kb():
    return int(re.search(r"RssFile:\\s+(\\d+)", open("/proc/self/status").read())[1])

before_kb = read_resident_file_kb()
release_library_pages()
print(before_kb - read_resident_file_kb(), np.arange(5).sum(), av.Codec("ac3", "r").name)
"""


def test_pages_are_released_and_the_libraries_still_work():
    released_kb, *results = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split()
    assert int(released_kb) > 2000
    assert results == ["10", "ac3"]
