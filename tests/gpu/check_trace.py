# SPDX-License-Identifier: MIT
"""In the trace of gpu_guest, the gpu engine's job waits for the fence of the npu engine's."""

import json
import sys
from pathlib import Path

events = json.loads(Path(sys.argv[1]).read_text())["traceEvents"]
jobs = [event for event in events if event["name"] == "job"]
queued = [job["args"] for job in jobs if job["cat"] == "kernel"]
on_device = {job["args"]["guid"] for job in jobs if job["cat"] == "device"}
(second,) = [job for job in queued if job["engine"] == "gpu" and job.get("waits_for")]
(first,) = [job for job in queued if job["fence"] in second["waits_for"]]
assert first["engine"] == "npu", first
assert {first["guid"], second["guid"]} <= on_device, on_device
print("The trace shows both engines, and the fence between them")
