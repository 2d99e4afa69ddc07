# SPDX-License-Identifier: MIT
# The front door. CMake builds user space and Kbuild the module; each target installs what it lacks.

# ARCH=arm64 or ARCH=amd64 builds into build/ARCH, on a host of either kind.
VARIANT := $(or $(ARCH),release)
GUEST_ARCH := $(or $(ARCH),$(shell dpkg --print-architecture))

# For make install. LIBDIR is inside PREFIX, and DESTDIR stages the whole elsewhere.
PREFIX ?= /usr/local
LIBDIR ?= lib

# Two installations cannot run at once, and the builds are parallel within.
.NOTPARALLEL:
.PHONY: all user module demo test lint kselftest bench install deb wheel clean

all: user module

user:
	@tools/setup/build $(VARIANT)

module:
	@tools/vm/build-module --arch $(GUEST_ARCH)

# MODEL=, INPUT=, LABELS= and OPTIONS= reach it through the environment.
demo:
	@tools/demo/run

test:
	@tests/run

lint:
	@tests/run lint kernel-lint

kselftest: all
	@tests/selftests/run --arch $(GUEST_ARCH)

# OPTIONS=--help lists what it takes. Options are those of the first part, which then runs alone.
bench:
	@tools/bench/run $(OPTIONS)
	@$(if $(OPTIONS),,tools/bench/transformers/run)
	@$(if $(OPTIONS),,tools/bench/onnx/run)

install:
	@DESTDIR='$(DESTDIR)' packaging/install $(VARIANT) '$(PREFIX)' '$(LIBDIR)'

deb:
	@packaging/build-debs $(ARCH)

wheel:
	@packaging/build-wheel $(VARIANT)

clean:
	rm -rf build
