"""Standard output may be a file on a full disk, or closed."""

import os
import subprocess

import pytest

from support.home import COMMAND


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(
    "words", ["search needle", "read c1 --max-chars 99999 --json", "read no --json", "read --help"]
)
def test_output_to_a_full_disk_fails_with_its_cause(home, words):
    home.claude().user("a needle " * 9000)
    with open("/dev/full", "w") as full:
        done = subprocess.run([*COMMAND, *words.split()], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and done.stderr.decode().splitlines() == [
        "backlore: The output is incomplete: No space left on device.",
        "Write it to a disk with free space.",
    ]


@pytest.mark.parametrize("closing", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_a_command_does_its_work_with_standard_streams_closed(home, tmp_path, closing):
    home.claude().user("a needle")
    words = ["sh", "-c", f'"$@" {closing}', "sh", *COMMAND, "backup", tmp_path / "b.zip"]
    done = subprocess.run(words, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"") and (tmp_path / "b.zip").exists()
