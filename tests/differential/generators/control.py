# SPDX-License-Identifier: MIT
"""Loops, branches and variables."""

import numpy as np
from case import generator
from graph import Options, Tensor, constant, ints, known

TYPES = ("float32", "int8", "int32")


def twin(x):
    return Tensor(x.dtype, x.quant, x.shape)


def parameters(graph, arguments):
    graph.inputs += [twin(x) for x in arguments]
    return graph.inputs


def small(case, dtype, shape):
    return case.values(dtype, shape, *((-1000, 1000) if dtype == "int32" else ()))


def state(case, dtype):
    return case.input(small(case, dtype, case.shape(1, 3, 200)), case.quant(dtype))


def mixed(case, graph, x, y=None):
    """Something like x, from it and either y or a constant."""
    y = y or constant(small(case, x.dtype, case.pick(x.shape, x.shape[-1:])), x.quant)
    name = case.pick("ADD", "SUB", "MAXIMUM")
    options = Options("MaximumMinimum" if name == "MAXIMUM" else name.title())
    return graph.op(name, [x, y], twin(x), options)


def add_branch(case, graph, flag, x):
    numbers = []
    for _ in range(2):
        number, branch = case.subgraph()
        branch.keep(mixed(case, branch, *parameters(branch, [x])))
        numbers.append(number)
    options = Options("If", then_subgraph_index=numbers[0], else_subgraph_index=numbers[1])
    return graph.op("IF", [flag, x], twin(x), options)


def is_less(graph, count, limit):
    return graph.op("LESS", [count, ints(limit)], Tensor("bool", shape=()))


def plus(graph, x, y):
    return graph.op("ADD", [x, y], twin(x), Options("Add"))


def counted(case, variables, limit, body_number):
    """The options of a loop that runs until its first variable reaches the limit."""
    number, condition = case.subgraph()
    condition.keep(is_less(condition, parameters(condition, variables)[0], limit))
    return Options("While", cond_subgraph_index=number, body_subgraph_index=body_number)


def add_loop(case, graph, start, a, b, depth=0):
    """The body may leave a variable alone, branch, or hold another loop."""
    variables = [start, a, b]
    body_number, body = case.subgraph()
    count, x, y = parameters(body, variables)
    z = mixed(case, body, x, case.pick(y, None))
    if case.chance(0.3):
        z = add_branch(case, body, is_less(body, count, 2), z)
    elif not depth and case.chance(0.3):
        _, z, y = add_loop(case, body, count, z, y, depth + 1)
    body.keep(plus(body, count, ints(1)), z, y if case.chance() else mixed(case, body, x))
    body.keeps_only_these = True
    options = counted(case, variables, case.between(0, 5), body_number)
    return graph.op("WHILE", variables, [twin(v) for v in variables], options)


@generator("WHILE", TYPES, 3)
def loop(case, dtype):
    a = state(case, dtype)
    b = case.input(small(case, dtype, a.shape), a.quant)
    add_loop(case, case, case.input(np.int32(case.between(0, 2))), a, b)
    case.runs = 2


@generator("swapping_loop", ("int32",), 2)
def swapping_loop(case, dtype):
    """A Fibonacci step, whose body returns one variable in the place of another."""
    a = state(case, dtype)
    variables = [case.input(np.int32(0)), a, case.input(small(case, dtype, a.shape))]
    steps = case.between(0, 6)
    body_number, body = case.subgraph()
    count, x, y = parameters(body, variables)
    body.keep(plus(body, count, ints(1)), plus(body, x, y), x)
    first, second = (v.value for v in variables[1:])
    for _ in range(steps):
        first, second = first + second, first
    results = [known(value) for value in (np.int32(steps), first, second)]
    case.op("WHILE", variables, results, counted(case, variables, steps, body_number))
    case.reference_is_wrong = True


@generator("IF", TYPES, 2)
def branch(case, dtype):
    flag = case.operand(np.array([case.chance()]))
    mixed(case, case, add_branch(case, case, flag, state(case, dtype)))


def handle(graph, name):
    options = Options("VarHandle", container="", shared_name=name)
    return graph.op("VAR_HANDLE", [], Tensor("resource", shape=()), options)


@generator("variables", TYPES, 2)
def variables(case, dtype):
    """Each run reads what the last one wrote."""
    x, names = state(case, dtype), "ab"[: case.between(1, 2)]
    number, setup = case.subgraph()
    for name in names:
        first = constant(small(case, dtype, x.shape), x.quant)
        setup.op("ASSIGN_VARIABLE", [handle(setup, name), first], [])
    case.op("CALL_ONCE", [], [], Options("CallOnce", init_subgraph_index=number))
    for name in names:
        variable = handle(case, name)
        before = case.op("READ_VARIABLE", [variable], twin(x))
        x = mixed(case, case, before, x)
        case.op("ASSIGN_VARIABLE", [variable, x], [])
        case.keep(case.pick(x, before))
        if case.chance(0.3):
            case.op("READ_VARIABLE", [variable], twin(x))
    case.runs = 3


@generator("STABLEHLO_CASE", TYPES, 2)
def choice(case, dtype):
    case.asks_litert = True
    x, numbers = state(case, dtype), []
    for _ in range(case.pick(1, 2, 3, 5, 20)):
        number, branch = case.subgraph()
        branch.keep(mixed(case, branch, *parameters(branch, [x])))
        numbers.append(number)
    index = case.operand(np.int32(case.between(-1, len(numbers))))
    options = Options("StablehloCase", branch_subgraph_indices=numbers)
    case.op("STABLEHLO_CASE", [index, x], twin(x), options)
