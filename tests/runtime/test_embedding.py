import runpy
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from frigid import CancelledError, Elucidator
from samples import EXAMPLES, ROOT

HOST = """
import logging, os, random, signal, threading
import numpy as np
from rdkit import rdBase

def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    logs = logging.root.handlers[:], logging.root.level, rdBase.LogStatus()
    chance = random.getstate(), np.random.get_state()[1].tolist()
    return handlers, logs, chance, os.getcwd(), os.listdir(), threading.enumerate()

before = state()
import frigid
with frigid.Elucidator() as model:
    results = list(model.generate_many(frigid.read_spectra(r"{}"), preset="fast"))
assert all(result.candidates for result in results)
assert state() == before
"""


def test_it_prints_nothing_and_leaves_its_host_as_it_was(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", HOST.format(EXAMPLES)], cwd=tmp_path, capture_output=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_threads_that_share_a_model_get_what_they_would_alone(starter, paracetamol):
    def ask(seed):
        return starter.generate(paracetamol, preset="fast", seed=seed)

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(ask, range(4))) == list(map(ask, range(4)))


def test_progress_comes_before_each_round_and_changes_nothing(starter, paracetamol):
    seen, options = [], {"preset": "fast", "rounds": 3}
    result = starter.generate(paracetamol, progress=seen.append, **options)
    assert [(r.partial, bool(r.candidates)) for r in seen] == [(True, True)] * 3
    assert not result.partial
    assert result == starter.generate(paracetamol, **options)


@pytest.mark.parametrize("preset", ["thorough", "paper"])
def test_a_time_limit_gives_the_best_so_far_and_says_so(starter, paracetamol, preset):
    result = starter.generate(paracetamol, preset=preset, time_limit=1e-6)
    assert result.partial
    assert "cut short" in result.message
    assert result.matching_samples <= 8
    assert result.candidates


def test_a_token_cancels_one_search_and_no_other(starter, paracetamol):
    cancel, seen = threading.Event(), []
    with pytest.raises(CancelledError):
        starter.generate(paracetamol, cancel=cancel, progress=lambda r: seen.append(cancel.set()))
    assert len(seen) == 1
    assert starter.generate(paracetamol, preset="fast").candidates


def test_closing_ends_a_running_search(paracetamol):
    model, started = Elucidator(), threading.Event()
    with ThreadPoolExecutor(1) as aside:
        search = aside.submit(
            model.generate, paracetamol, rounds=50, progress=lambda _: started.set()
        )
        started.wait()
        model.close()
        assert isinstance(search.exception(), CancelledError)
    model.close()


def test_the_acquisition_example_answers_every_scan(capsys):
    runpy.run_path(str(ROOT / "examples" / "acquisition_loop.py"))
    printed = capsys.readouterr().out
    assert printed.count("acquired") == printed.count("answered") == 5


def test_a_notebook_draws_the_candidates_and_keeps_text_as_text(starter, paracetamol):
    page = starter.generate(
        paracetamol.replace(id="<script>"), preset="fast", top_k=3
    )._repr_html_()
    assert page.count("<svg") == 3
    assert "<script>" not in page
