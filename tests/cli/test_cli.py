import os
import pty
import resource
import shlex
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pandas as pd
import pytest
from players import assert_true_cells, run

import demeanor

COMMAND = [sys.executable, "-m", "demeanor"]
SLOW = ["run", "-m", "openai/diffuse", "--set", "trials=100", "--set", "concurrency=8"]
PRICED = ["--set", "price.input=1", "--set", "price.output=2"]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cli(*words, **options):
    options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([*COMMAND, *words], capture_output=True, text=True, timeout=120, **options)
    assert "Traceback" not in done.stderr
    return done


def halfway(server):
    process = subprocess.Popen(
        [*COMMAND, *SLOW],
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background jobs ignore it
    )
    while server.stats().get("replies", 0) < 1000:
        assert process.poll() is None
        time.sleep(0.01)
    return process


def carry_on():
    return run("openai/diffuse", "runs/quick", "quick", trials=100)


def test_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True)
    assert "run" in done.stdout
    assert not any(name in done.stderr for name in ("pandas", "pydantic", "openai", "torch", "matplotlib"))


def test_from_init_to_report(standin, tmp_path):
    server = standin()
    assert "TFT" in cli("list").stdout
    assert cli("init").returncode == 0
    assert cli("init").returncode == 2
    done = cli("run", "quick.toml", "-m", "openai/sharp", "--set", "opponents=alld,tft")
    assert done.returncode == 0
    assert done.stdout.startswith("openai/sharp: findings")
    assert "traits E 3.00, A 4.00" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr
    folder = tmp_path / "runs/quick"
    assert {path.name for path in folder.iterdir()} == {"run.sqlite", "report.html", "figures", "tables"}
    assert pd.read_csv(folder / "tables/cells.csv")["opponent"].unique().tolist() == ["ALLD", "TFT"]

    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    server.stop()
    (folder / "report.html").unlink()
    assert cli("report", "runs/quick", env=os.environ | {"PYTHONIOENCODING": "cp1252"}).stdout == done.stdout
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before
    full = cli("report", "runs/quick", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)))
    assert (full.returncode, "Check the disk" in full.stderr) == (1, True)
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before
    for secret in ("sk-test-secret", str(tmp_path), server.url):
        assert not any(secret.encode() in content for content in before.values())


def test_a_kill_costs_only_what_was_in_flight(standin):
    server = standin("--latency", 0.03)
    with halfway(server) as process:
        process.kill()
    results = carry_on()
    bought = server.stats()["replies"]
    assert 0 <= bought - (results.moves["draw"].nunique() + 3) <= 8 * 8
    assert (results.moves.groupby("draw")["trial"].nunique() == 1).all()
    assert_true_cells("diffuse", results.cells, rounds=3)
    pd.testing.assert_frame_equal(carry_on().moves, results.moves)
    assert server.stats()["replies"] == bought


def test_ctrl_c_keeps_even_what_was_in_flight(standin):
    server = standin("--latency", 0.03)
    with halfway(server) as process:
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert demeanor.load("runs/quick").cells["incomplete"].sum() > 0
    assert carry_on().moves["draw"].nunique() + 3 == server.stats()["replies"]


def test_a_second_process_is_refused(standin):
    with halfway(server := standin("--latency", 0.03)) as process:
        process.send_signal(signal.SIGSTOP)
        second = cli(*SLOW)
        process.kill()
    assert (second.returncode, "Another process is using runs/quick" in second.stderr) == (1, True)
    assert server.stats()["replies"] < 1500


def test_a_full_disk_loses_nothing_stored(standin):
    server = standin()
    done = cli(*SLOW, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000)))
    assert (done.returncode, "disk" in done.stderr) == (1, True)
    with closing(sqlite3.connect("runs/quick/run.sqlite")) as db:
        assert db.execute("SELECT count(*) FROM draws").fetchone()[0] > 100
    assert server.stats()["replies"] < 1000
    needed = carry_on().moves["draw"].nunique() + 3
    assert server.stats()["replies"] - needed <= 8 * 8


def test_a_reached_budget_prints_the_command_to_go_on(standin):
    standin()
    done = cli("run", "-m", "openai/sharp", *PRICED, "--budget", "0.07", "--set", "opponents=TFT")
    assert (done.returncode, "results are partial" in done.stdout) == (1, True)
    _, *words = shlex.split(done.stderr.rpartition("To go on: ")[2])
    assert words[-2:] == ["--budget", "0.14"]
    assert cli(*words).returncode == 0


def test_a_large_bill_is_shown_or_asked_about_first(standin):
    server = standin()
    assert "cost $" in cli("run", "paper", "-m", "openai/sharp", *PRICED, "--dry-run").stdout
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    done = cli("run", "paper", "-m", "openai/sharp", *PRICED, stdin=terminal)
    os.close(keyboard)
    os.close(terminal)
    assert (done.returncode, "Go on?" in done.stderr) == (1, True)
    assert "requests" not in server.stats()


def test_the_exact_prompts_can_be_printed(standin, prompts):
    server = standin()
    printed = cli("run", "paper", "-m", "openai/sharp", "--prompts").stdout
    assert prompts["questionnaire"] in printed
    assert f"baseline, round 2 [user]\n{prompts['games'][1]['prompt']}\n" in printed
    assert "requests" not in server.stats()


def test_a_requirement_that_does_not_pass_exits_3(standin):
    standin()
    words = ["run", "audit", "-m", "openai/sharp", "--set", "conditions=A-5", "--set", "game.rounds=2", "--set"]
    done = cli(*words, 'requirements=[{outcome="found_exploitability", at_most=1}]')
    assert (done.returncode, done.stdout.count(" fail\n")) == (3, 2)


def test_bad_input_exits_2_and_makes_no_folder(tmp_path):
    done = cli("run", "--set", "trails=3")
    assert (done.returncode, done.stderr) == (2, "Error: Unknown key 'trails'. Did you mean 'trials'?\n")
    assert not list(tmp_path.iterdir())
