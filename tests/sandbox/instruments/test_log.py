"""strace's output, in the shapes that only a race produces."""

import pytest

from frisk_sandbox.trace.log import EXITED, Log, strings

OUTPUT = b"""\
10  1.5 execve("\\x61", ["\\x62", "\\x2c\\x20"...], 0x1 /* 2 vars */ <unfinished ...>
11  1.6 mkdir("\\x63", 0777 <unfinished ...>
10  1.7 <... execve resumed>)         = -1 ENOENT (No such file or directory)
strace: something unexpected
12  1.8 <... openat resumed>) = 3
11  1.9 +++ killed by SIGKILL +++
"""


@pytest.mark.parametrize("size", [1, 7, len(OUTPUT)])
def test_split_lines_are_joined_however_they_arrive(size):
    log = Log()
    pieces = (OUTPUT[start : start + size] for start in range(0, len(OUTPUT), size))
    calls = [call for piece in pieces for call in log.feed(piece)]
    assert [(call.pid, call.at, call.name, call.error) for call in calls] == [
        (10, 1.5, "execve", "ENOENT"),
        (11, 1.6, "mkdir", ""),
        (11, 1.9, EXITED, ""),
    ]
    assert strings(calls[0].arguments[1]) == ["b", ", "]


@pytest.mark.parametrize(
    "middle",
    [
        b" <pid changed to 10 ...>\n",
        b" <unfinished ...>\n",
        b' <unfinished ...>\n10  1.6 execve("\\x61", [], 0x1 /* 2 vars */',
    ],
)
def test_a_program_started_by_a_thread_is_seen_once_as_started(middle):
    output = (
        b'11  1.5 execve("\\x61", [], 0x1 /* 2 vars */%b'
        b"10  1.7 +++ superseded by execve in pid 11 +++\n"
        b"10  1.8 <... execve resumed>) = -1 (errno 18446744073709551359)\n"
    ) % middle
    calls = [(call.pid, call.name, call.error) for call in Log().feed(output)]
    assert calls == [(10, "execve", ""), (11, EXITED, "")]
