"""The shell of `fluvial sql`, on a terminal."""

import os
import select
import signal
import subprocess
import termios

import pytest

PROMPT = "fluvial> "
MORE = "...> "
CTRL_C = "\x03"
CTRL_D = "\x04"
PATIENCE_SECONDS = 60


class Shell:
    def __init__(self, folder):
        self.terminal, self.device = os.openpty()
        termios.tcsetwinsize(self.device, (50, 200))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", "fluvial", "sql"],
            stdin=self.device,
            stdout=self.device,
            stderr=self.device,
            cwd=folder,
            env={**os.environ, "HOME": str(folder), "TERM": "dumb", "LC_ALL": "C"},
        )
        self.unread = b""
        self.until(PROMPT)

    def until(self, wanted):
        """Returns what is shown up to this text."""
        while wanted.encode() not in self.unread:
            assert select.select([self.terminal], [], [], PATIENCE_SECONDS)[0], self.unread[-999:]
            self.unread += os.read(self.terminal, 1 << 16)
        shown, _, self.unread = self.unread.partition(wanted.encode())
        return shown.decode().replace("\r", "")

    def press(self, keys):
        os.write(self.terminal, keys.encode())

    def enter(self, line, prompt=PROMPT):
        """Returns what is shown below the line."""
        self.press(line + "\n")
        return self.until(prompt).partition("\n")[2]

    def status(self):
        return self.process.wait(PATIENCE_SECONDS)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)
        os.close(self.device)


@pytest.fixture
def open_shell(tmp_path):
    shells = []

    def open_one():
        shells.append(Shell(tmp_path))
        return shells[-1]

    yield open_one
    for shell in shells:
        shell.close()


def test_a_statement_runs_once_its_semicolon_is_typed(open_shell):
    shell = open_shell()
    shell.enter("CREATE TABLE delta.`t` AS SELECT 'é;", MORE)
    shell.enter("exit' -- not yet;", MORE)
    shell.press("AS\ts;\n")
    shell.until("Committed version 0.\r\n" + PROMPT)
    assert shell.enter("SELECT length(s) AS n FROM delta.`t`; SELECT 5 AS m;").split() == [
        *("n", "-", "7"),
        *("m", "-", "5"),
    ]
    shell.press(CTRL_D)
    assert shell.status() == 0


def test_an_error_skips_the_rest_of_its_line_and_keeps_the_session(open_shell):
    shell = open_shell()
    shell.enter("CREATE TEMP VIEW v AS SELECT 41 AS a;")
    assert "error: " in shell.enter("SELECT nope; DROP VIEW v;")
    assert "42" in shell.enter("SELECT a + 1 FROM v;")
    assert "semicolon" in shell.enter("help")
    shell.press("Exit;\n")
    assert shell.status() == 0


def test_history_holds_whole_statements_and_outlasts_the_shell(open_shell, tmp_path):
    shell = open_shell()
    shell.enter("SELECT 111 *", MORE)
    assert "222" in shell.enter("2;")
    shell.press("quit\n")
    assert shell.status() == 0
    assert (tmp_path / ".fluvial_history").stat().st_mode & 0o077 == 0

    shell = open_shell()
    shell.press("\x10\x02" + "0\n")  # Ctrl-P recalls, and Ctrl-B goes left.
    assert "SELECT 111 *" in shell.until("2220")


def test_ctrl_c_drops_what_was_typed(open_shell):
    shell = open_shell()
    shell.enter("CREATE TABLE delta.`t`", MORE)
    shell.press("(a INT")
    shell.until("(a INT")
    shell.press(CTRL_C)
    shell.until(PROMPT)
    assert "42" in shell.enter("SELECT 6 * 7;")


def test_ctrl_c_stops_the_statement_and_not_the_shell(open_shell, tmp_path):
    shell = open_shell()
    shell.enter("CREATE TABLE delta.`t` (a BIGINT);")
    for _ in range(2):
        shell.press("INSERT INTO delta.`t` FROM range(1000000000000);\n")
        shell.until("writing")
        shell.press(CTRL_C)
        assert "interrupted" in shell.until(PROMPT)

    os.mkfifo(tmp_path / "gate")
    shell.press("SELECT max(hash(range)) FROM csv.`gate`, range(1000000000000000);\n")
    (tmp_path / "gate").write_text("a\n1\n")
    shell.press(CTRL_C)
    assert "interrupted" in shell.until(PROMPT)
    assert shell.enter("SELECT count(*) AS n FROM delta.`t`;").split() == ["n", "-", "0"]
    assert list((tmp_path / "t").glob("*.parquet")) == []


def test_an_unfinished_statement_is_not_run_on_leaving(open_shell, tmp_path):
    shell = open_shell()
    shell.enter("CREATE TABLE delta.`t` (a INT)", MORE)
    shell.press(CTRL_D)
    shell.until("was not run")
    assert shell.status() == 0
    assert not (tmp_path / "t").exists()


def test_being_told_to_end_restores_the_terminal(open_shell):
    shell = open_shell()
    shell.press("SELECT")
    shell.until("SELECT")
    shell.process.send_signal(signal.SIGTERM)
    assert shell.status() == 130
    assert termios.tcgetattr(shell.terminal)[3] & termios.ECHO
