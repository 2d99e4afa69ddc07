# SPDX-License-Identifier: MIT
# Called by ./run with CC, OUT, HARNESS and the programs to build.
# They are static, so any guest can run them.

programs := $(patsubst %.c,$(OUT)/%,$(wildcard *.c))
library := $(patsubst %.c,$(OUT)/%.o,$(wildcard lib/*.c))
headers := $(wildcard lib/*.h ../../uapi/*.h ../../uapi/drm/*.h)

# The harness's EXPECT_EQ compares each literal as the type that it has.
CFLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -pthread -Werror -Wall -Wextra \
	-Wno-sign-compare -Wno-unused-parameter -Wno-missing-field-initializers \
	-I../../uapi -isystem /usr/include/libdrm -isystem $(HARNESS)

all: $(programs)
.SECONDARY:

$(OUT)/%.o: %.c $(headers) Makefile
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -c -o $@ $<

$(programs): %: %.o $(library)
	$(CC) -static -pthread -o $@ $^
