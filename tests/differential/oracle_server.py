# SPDX-License-Identifier: MIT
"""
Runs models with TFLite's reference kernels: pickled requests on standard input, answers on
standard output. The interpreter's module, which is the argument, is imported once, and a forked
worker takes each crash.
"""

import importlib
import os
import pickle
import signal
import sys
from typing import Any, BinaryIO

RUNTIME = importlib.import_module(sys.argv[1])
TIME_LIMIT_S = 20
END_OF_REQUESTS = 0


def load(model: bytes) -> Any:
    try:
        resolver = RUNTIME.OpResolverType.BUILTIN_REF
        return RUNTIME.Interpreter(model_content=model, experimental_op_resolver_type=resolver)
    except ValueError as error:
        if "Didn't find op" not in str(error):
            raise
    # The reference resolver lacks a few operators, which have only one kernel anyway.
    resolver = RUNTIME.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    return RUNTIME.Interpreter(model_content=model, experimental_op_resolver_type=resolver)


def run(model: bytes, inputs: list[Any], runs: int) -> list[Any]:
    # The wrapper's own calls, because the details that the public ones gather cost more than a run.
    wrapper = load(model)._interpreter
    wrapper.AllocateTensors(-1)
    outputs = []
    for _ in range(runs):
        for index, value in zip(wrapper.InputIndices(), inputs, strict=True):
            if value.size:
                wrapper.SetTensor(int(index), value)
        wrapper.Invoke()
        outputs += [wrapper.GetTensor(int(index)) for index in wrapper.OutputIndices()]
    return outputs


def send(answers: BinaryIO, answer: Any) -> None:
    answers.write(pickle.dumps(answer))
    answers.flush()


def work(answers: BinaryIO) -> int:
    while sys.stdin.buffer.peek(1):
        request = pickle.load(sys.stdin.buffer)
        signal.alarm(TIME_LIMIT_S)
        try:
            answer: Any = run(*request)
        except (RuntimeError, ValueError) as error:
            answer = "refused: " + " ".join(str(error).split())
        signal.alarm(0)
        send(answers, answer)
    return END_OF_REQUESTS


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    while True:
        worker = os.fork()
        if not worker:
            os._exit(work(answers))
        status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
        if status == END_OF_REQUESTS:
            os._exit(0)
        send(answers, f"crashed: status {status}")


if __name__ == "__main__":
    main()
