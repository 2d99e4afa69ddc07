# SPDX-License-Identifier: MIT
import math


def steps_for(guest, seconds, **shape):
    """About how many steps of a client's model take that much engine time."""
    steps = 50
    report = guest.client(steps, runs=3, **shape).wait().report()
    return math.ceil(seconds * steps * report["runs"] / report["engine_seconds"])
