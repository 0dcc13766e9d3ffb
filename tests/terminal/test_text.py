"""Text as it was read."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backlore.terminal.log import Chunk, Header
from backlore.terminal.screen import Screen, as_read
from backlore.terminal.transcript import Transcript

ZSH_MARK = "\x1b[1m\x1b[7m%\x1b[27m\x1b[1m\x1b[0m" + " " * 79 + "\r \r"
APT_BAR = "\x1b7\x1b[24;0f\x1b[42mProgress: {}%\x1b[49m\x1b8"


@pytest.mark.parametrize(
    ("printed", "read"),
    [
        ("un\x1b[1;31mbro\x1b(B\x1b[mken", "unbroken"),
        ("a\x1b]0;title\x07b\x1b]8;;http://x\x1b\\c\x1bPq#0\x1b\\d\x1b[?25l\x1b=", "abcd"),
        ("left\x1b[2Cright", "left  right"),
        ("\x1b[1;1Hone\x1b[2;1Htwo\x1b[2;6Hthree", "one\ntwo  three"),
        ("top\x1b[Aabove", "top\nabove"),
        ("loading 10%\rloading 100%\r\ndone", "loading 100%\ndone"),
        ("a long line\r\x1b[Kshort", "short"),
        ("gti\b\bit status", "git status"),
        ("N\bNA\bAM\bME\bE", "NAME"),
        ("git stus\b\b\x1b[2@at", "git status"),
        ("before\r\n\x1b[H\x1b[2Jafter", "before\nafter"),
        ("shell\r\n\x1b[?1049heditor\x1b[?1049lshell", "shell\neditor\nshell"),
        ("\x1b[1;1Hsame\x1b[2;1Hone\x1b[1;1Hsame\x1b[2;1Htwo", "same\none\ntwo"),
        (f"no break{ZSH_MARK}prompt", "no break\nprompt"),
        (f"one\r\n{APT_BAR.format(1)}two\r\n{APT_BAR.format(2)}", "one\ntwo\n\nProgress: 2%"),
        ("x" * 80 + " \ryz", "x" * 80 + "yz"),
        ("x" * 80 + " \r\x1b[Ky\ryz", "x" * 80 + "yz"),
        ("x" * 81 + "\r" + "y" * 81, "y" * 81),
        ("kept\r\n" + "w" * 100 + "\r\n\x1b[2A\x1b[Jnew", "kept\nnew"),
        ("x" * 82 + "\x1b[A\r\r\n\x1b[Cyz", "x" * 81 + "yz"),
        ("fetching the packages: 1% \rfetching the packages: 2% \r", "fetching the packages: 2%"),
        ("10% of all the packages \r20% of all the packages \r", "20% of all the packages"),
        ("=\x1b[4b", "====="),
        ("cut\x1b]0;never ended\r\nnext", "cut\nnext"),
        ("a\0b\x07\x01c", "a bc"),
    ],
)
def test_it_reads_as_on_the_screen(printed, read):
    assert as_read(printed.encode(), width=80) == read + "\n"


def test_ten_thousand_redraws_are_one_line():
    assert as_read(b"".join(b"\r%d/9999" % n for n in range(10_000))) == "9999/9999\n"


def test_ten_thousand_redraws_of_two_bars_are_two_lines():
    redraws = (b"\x1b[2A\x1b[2Ka %d\r\n\x1b[2Kb %d\r\n" % (n, n) for n in range(10_000))
    assert as_read(b"pull\r\na\r\nb\r\n" + b"".join(redraws)) == "pull\na 9999\nb 9999\n"


def test_text_after_binary_output_is_read():
    assert "\nstill here\n" in as_read(bytes(range(256)) * 40 + b"\xff\x1b]\r\nstill here")


PARTS = [
    *(b"\x1b" + end for end in (b"", b"[", b"]", b"\\", b"7", b"8", b"M", b"P", b"(B", b"c")),
    *(b"\x1b[" + end for end in (b"0m", b"7m", b"27m", b"2A", b"B", b"3C", b"D", b"K", b"J")),
    *(b"\x1b[" + end for end in (b"2J", b"3;4H", b"H", b"2P", b"@", b"3b", b"?1049h", b"9G")),
    *(b"\x1b]133;" + end for end in (b"A\x07", b"B\x1b\\", b"C;cmdline=ls\x07", b"D;1\x07", b"")),
    *(b"\r", b"\n", b"\r\n", b"\n" * 99, b"\b", b"\x07", b"\0", b" ", b"%", b"m", b"1", b";"),
    *(b"word", "é漢🙂".encode(), b"\xff", b"\xe6", b"\x1b[7m%\x1b[27m", b"\x1b]0;title"),
    *(b"\x1b[A\r\r\n", b"a long line that may wrap \r", b" and ghp" + b"_" + b"aB3" * 12),
]
outputs = st.lists(st.sampled_from(PARTS) | st.binary(max_size=3), max_size=40).map(b"".join)


def cut(output, edges):
    return pairwise([0, *sorted({edge % (len(output) + 1) for edge in edges}), len(output)])


@settings(max_examples=200, deadline=None, database=None)
@given(outputs, st.lists(st.integers(0, 10_000)))
def test_chunk_edges_never_change_the_text(output, edges):
    def read(ranges):
        screen = Screen.blank(width=5)
        marks = [mark for low, high in ranges for mark in screen.feed(output[low:high])]
        return marks, screen.take_all()

    whole = read([(0, len(output))])
    assert read(cut(output, edges)) == whole
    assert read(pairwise(range(len(output) + 1))) == whole
    assert "\x1b" not in whole[1]


@settings(max_examples=100, deadline=None, database=None)
@given(outputs, st.lists(st.integers(0, 10_000)))
def test_chunk_edges_never_change_the_events(output, edges):
    def events(ranges):
        transcript = Transcript.begin("t", Header(started=0))
        for low, high in ranges:
            transcript.feed([Chunk(0, low, output[low:high], (0, 0))])
        return [(e.key, e.kind, e.text, e.exit_code) for e in transcript.finish(None)]

    assert events(cut(output, edges)) == events([(0, len(output))])


def test_a_line_without_end_is_broken_between_words():
    words = [f"w{n}" for n in range(120_000)]
    text = as_read(" ".join(words).encode())
    assert text.split() == words
    assert text.count("\n") > 2
