"""Calls each function of `functions.py` compiled, and its twin interpreted. Writes what differs.

A line of input is a function's place and a seed for its arguments.
"""

from types import SimpleNamespace

import functions
from judge import begin, end

import mr

# The compiler does not look among an instance's attributes, so the judge stays interpreted.
judge = SimpleNamespace(begin=begin, end=end)


def own(value):
    """A copy that is in the heap of compiled code, and not in CPython's."""
    if type(value) is list:
        return [own(it) for it in value]
    if type(value) is dict:
        return {key: own(it) for key, it in value.items()}
    return value


def compare(line):
    place, arguments, copies = judge.begin(line)
    if copies:
        arguments = own(arguments)
    try:
        result = functions.EVERY[place // 64][place % 64](*arguments)
    except Exception as error:
        result = error
    return judge.end(result, arguments)


job = mr.lines().flat_map(compare).write()
