# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# use_wheel FOLDER: builds the wheel and installs it there. Afterwards $python imports it, and the
# packages of both other runtimes from the environments that other stages have made.
use_wheel() {
	local name wheel

	rm -rf "$1"
	wheel=$(packaging/build-wheel release "$1")
	python=$(tools/setup/python-env onnx)/python
	"$python" -m pip install --quiet --no-deps --no-index --target "$1/site" "$wheel"
	PYTHONPATH=$(realpath "$1/site")
	for name in onnx litert text; do
		PYTHONPATH+=:$(realpath "$(tools/setup/python-env $name)"/../lib/python3*/site-packages)
	done
	export PYTHONPATH OPENBLAS_NUM_THREADS=1 ORT_DISABLE_TELEMETRY=1
}
