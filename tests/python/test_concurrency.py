# SPDX-License-Identifier: MIT
"""Threads, processes and signals."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import npu
import numpy as np
import pytest
from models import COUNT, DIGITS, DOUBLE, FOR_EVER, NO_LIMIT, counter, digit, interrupted


def test_threads_with_their_own_shapes():
    model = npu.load(DOUBLE)

    def check(turn):
        x = np.full((1 + turn % 7, 300), turn, np.float32)
        return np.array_equal(model(x), 2 * x)

    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(check, range(2000)))


def test_threads_take_turns_with_the_state():
    model = npu.load(counter())
    add = model.signature("add")
    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(lambda x: model([x]) == 2 * x, range(200)))
        totals = sorted(total.item() for total in threads.map(add, [[1]] * 1000))
    assert totals == list(range(1, 1001))


def test_ctrl_c_ends_a_run():
    model = npu.load(COUNT, max_iterations=NO_LIMIT)
    with interrupted():
        model(FOR_EVER, 0)
    assert model(3, 1) == 4


def test_a_signals_handler_may_call_the_model_that_is_running():
    model, results = npu.load(COUNT, max_iterations=NO_LIMIT), []

    def handler(number, frame):
        results.append(model(len(results), 0))
        if len(results) == 2:
            raise TimeoutError
        signal.setitimer(signal.ITIMER_REAL, 0.01)

    before = signal.signal(signal.SIGALRM, handler)
    with pytest.raises(TimeoutError):
        signal.setitimer(signal.ITIMER_REAL, 0.01)
        model(FOR_EVER, 0)
    signal.signal(signal.SIGALRM, before)
    assert results == [0, 1]


def test_a_program_may_end_while_a_thread_runs():
    program = f"""if 1:
        import npu, threading, time
        model = npu.load({COUNT!r}, max_iterations={NO_LIMIT})
        threading.Thread(target=model, args=({FOR_EVER}, 0), daemon=True).start()
        time.sleep(0.05)
        assert model(2, 0) == 2"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=300)


def test_pickling(tmp_path, monkeypatch):
    monkeypatch.chdir(DIGITS.parent)
    model = npu.load(DIGITS.name, backends="ref", shapes={0: (2, 8, 8, 1)})
    monkeypatch.chdir(tmp_path)
    copy, batch = pickle.loads(pickle.dumps(model)), digit().repeat(2, 0)
    assert np.array_equal(copy(batch), model(batch))
    assert copy.placement()[0].backend == "ref"
    pytest.raises(ValueError, copy, digit())

    model = npu.load(counter())
    add, read = pickle.loads(pickle.dumps([model.signature("add"), model.signature("read")]))
    assert [add([2]), read(), model.signature("read")()] == [2, 2, 0]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_of_processes(method):
    model = npu.load(DIGITS, threads=2)
    images = [digit() // divisor for divisor in (1, 2, 3)]
    expected = list(map(model, images))
    with multiprocessing.get_context(method).Pool(1) as processes:
        assert np.array_equal(processes.map_async(model, images).get(300), expected)
        with pytest.raises(npu.InvalidError, match="takes the shape"):
            processes.apply_async(model, [[1]]).get(300)


def in_child(check):
    child = os.fork()
    if not child:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(300)
        try:
            os._exit(0 if check() else 1)
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


def test_a_child_has_a_copy_of_the_state():
    add = npu.load(counter(), signature="add")
    add([5])
    assert in_child(lambda: add([1]) == 6)
    assert add([2]) == 7


def test_fork_while_other_threads_are_in_calls():
    double, add = npu.load(DOUBLE), npu.load(counter(), signature="add")
    is_over = threading.Event()

    def keep_calling(model, inputs):
        while not is_over.is_set():
            for x in inputs:
                model(x)

    def check():
        try:
            add([0])
        except npu.Error as error:
            assert "fork()" in str(error)
        add.reset()
        return add([3]) == 3 and double([[1, 2]]).tolist() == [[2, 4]]

    with ThreadPoolExecutor(4) as threads:
        work = [(double, [np.ones((n, 999), np.float32) for n in (1, 99)]), (add, [[1]])] * 2
        calls = [threads.submit(keep_calling, *pair) for pair in work]
        results = [in_child(check) for _ in range(10)]
        is_over.set()
    assert all(results) and not any(call.exception() for call in calls)
