"""The tests run on the installed package. POOLCAST names the command that its results are held against."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]


@pytest.fixture(autouse=True)
def in_the_checkout(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.fixture
def printed():
    def run(line):
        binary = os.environ.get("POOLCAST", ROOT / "target/debug/poolcast")
        return subprocess.run([binary, *line.split()], capture_output=True, text=True, check=False).stdout

    return run


@pytest.fixture
def printed_json(printed):
    return lambda line: json.loads(printed(f"{line} --format json"))
