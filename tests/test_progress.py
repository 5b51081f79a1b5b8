"""Progress, as a terminal and as a job's log show it."""

import io
import logging
import re
import sys
from types import SimpleNamespace

import pytest

from cdplab import runtime
from cdplab.runtime import log, progress

CURSOR_HIDDEN, CURSOR_SHOWN, ERASE_LINE = "\x1b[?25l", "\x1b[?25h", "\x1b[2K"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def work(monkeypatch):
    """Goes through items that take `each_s` on a clock of its own."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(runtime, "time", clock)

    def work(count, each_s, unit="codes"):
        for item in progress(range(count), count, unit):
            clock.now += each_s
            yield item

    return work


@pytest.fixture
def writing_to(monkeypatch, caplog):
    def writing_to(stream):
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(sys, "stderr", stream)
        monkeypatch.setattr(log, "handlers", [logging.StreamHandler(stream)])
        caplog.set_level(logging.INFO, log.name)
        return stream

    return writing_to


@pytest.mark.parametrize("kind", [Terminal, io.StringIO])
def test_short_work_says_nothing(work, writing_to, kind):
    stream = writing_to(kind())
    assert list(work(10, 0.1)) == list(range(10))
    assert stream.getvalue() == ""


def test_a_pipe_or_a_notebook_gets_whole_lines(work, writing_to):
    stream = writing_to(io.StringIO())
    list(work(9, 5))
    assert stream.getvalue() == "3 of 9 codes, up to 30 s left\n6 of 9 codes, up to 15 s left\n"


def test_a_bar_leaves_stdout_alone_and_makes_way_for_messages(work, writing_to, capsys):
    stream = writing_to(Terminal())
    for item in work(4, 2):
        print(item)
        if item == 2:
            log.info("a message")
    assert capsys.readouterr().out == "0\n1\n2\n3\n"
    assert re.search("codes.*50%", stream.getvalue())
    assert f"\r{ERASE_LINE}a message\n" in stream.getvalue()


def test_nested_loops_show_one_bar_at_a_time(work, writing_to):
    stream = writing_to(Terminal())
    assert len([item for _ in work(3, 0, "outer") for item in work(3, 2, "inner")]) == 9
    assert re.fullmatch("(inner)+(outer)+", "".join(re.findall("inner|outer", stream.getvalue())))


def test_a_loop_that_fails_gives_the_terminal_back(work, writing_to):
    stream = writing_to(Terminal())
    with pytest.raises(ZeroDivisionError):
        [1 / (item - 2) for item in work(4, 2)]
    assert stream.getvalue().rindex(CURSOR_SHOWN) > stream.getvalue().rindex(CURSOR_HIDDEN)
    list(work(4, 2, "later"))
    assert "later" in stream.getvalue()
