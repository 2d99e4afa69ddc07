# SPDX-License-Identifier: MIT
"""Reads a trace, and checks it against the Trace Event Format's rules for the phases in use."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

# Beside "guid", the arguments that a slice of each category may have. These lists may only grow.
ARGUMENTS = {
    "libnpu": "network fallback status unfinished "
    "workload backend kernel reason layer_count layers",
    "kernel": "pid client engine fence waits_for status unfinished paused",
    "device": "pid workload layer layer_count layers engine_ns",
}


@dataclass
class Slice:
    category: str
    name: str
    track: tuple
    start: int
    end: int
    args: dict
    children: list = field(default_factory=list)

    @property
    def guid(self):
        return self.args["guid"]

    def holds(self, other):
        return self.start <= other.start and other.end <= self.end


def nanoseconds(microseconds):
    assert isinstance(microseconds, int | Decimal) and microseconds >= 0
    return int(microseconds * 1000)


def unique_keys(pairs):
    assert len(dict(pairs)) == len(pairs), pairs
    return dict(pairs)


class Trace:
    def __init__(self, path):
        text = Path(path).read_bytes().decode()
        root = json.loads(text, parse_float=Decimal, object_pairs_hook=unique_keys)
        assert list(root) == ["traceEvents", "displayTimeUnit", "otherData"]
        assert root["displayTimeUnit"] in ("ms", "ns")
        assert list(root["otherData"]) == ["origin_s", "lost_events", "workloads"]
        self.origin_s = root["otherData"]["origin_s"]
        self.lost = root["otherData"]["lost_events"]
        self.workloads = root["otherData"]["workloads"]
        self.process_names, self.track_names = {}, {}
        self.slices, self.instants = [], []
        self.points = defaultdict(list)
        for event in root["traceEvents"]:
            self.take(event)
        self.roots = self.nest()
        self.arrows = self.bind()

    def take(self, event):
        track = event["pid"], event["tid"]
        assert all(isinstance(number, int) and 0 <= number < 2**31 for number in track)
        assert isinstance(event["name"], str)
        if event["ph"] == "M":
            names, key = {
                "process_name": (self.process_names, track[0]),
                "thread_name": (self.track_names, track),
            }[event["name"]]
            assert key not in names
            names[key] = event["args"]["name"]
            return
        assert track[0] in self.process_names and track in self.track_names
        assert re.fullmatch("0x[0-9a-f]{16}", event["args"]["guid"])
        start = nanoseconds(event["ts"])
        end = start + (nanoseconds(event["dur"]) if event["ph"] == "X" else 0)
        item = Slice(event["cat"], event["name"], track, start, end, event["args"])
        if event["ph"] in ("s", "t", "f"):
            # Without "bp", an end binds to the next slice and not to the one around it.
            assert event["ph"] != "f" or event["bp"] == "e"
            self.points[event["cat"], event["name"], event["id"]].append((event["ph"], item))
        else:
            assert set(event["args"]) <= {"guid", *ARGUMENTS[event["cat"]].split()}
            assert event["ph"] == "X" or (event["ph"] == "i" and event["s"] in ("t", "p", "g"))
            (self.slices if event["ph"] == "X" else self.instants).append(item)

    def nest(self):
        """The slices of a track may not overlap, unless one holds the other."""
        roots, stacks = [], defaultdict(list)
        for item in sorted(self.slices, key=lambda item: (item.start, -item.end)):
            stack = stacks[item.track]
            while stack and not stack[-1].holds(item):
                assert stack.pop().end <= item.start, f"{item} overlaps an earlier slice"
            if stack:
                assert stack[-1].guid == item.guid
            (stack[-1].children if stack else roots).append(item)
            stack.append(item)
        return roots

    def bind(self):
        """Each flow as the outermost slices that its points are in, in their order in time."""
        by_guid, arrows = defaultdict(list), []
        for root in self.roots:
            by_guid[root.track, root.guid].append(root)
        for points in self.points.values():
            points.sort(key=lambda point: (point[1].start, "stf".index(point[0])))
            assert re.fullmatch("st*f", "".join(phase for phase, _ in points)), points
            arrows.append(
                [next(s for s in by_guid[p.track, p.guid] if s.holds(p)) for _, p in points]
            )
        return arrows

    def named(self, category, name):
        return [item for item in self.roots if (item.category, item.name) == (category, name)]

    def inferences(self):
        return self.named("libnpu", "inference")
