/* SPDX-License-Identifier: MIT */
/* The driver as its administrator sees it: sysfs, debugfs and module parameters. */
#ifndef SELFTESTS_SYSTEM_H
#define SELFTESTS_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#define MILLISECOND 1000000LL
#define SECOND (1000 * MILLISECOND)

/* How long anything may take before it counts as stuck. */
#define PATIENCE_MS 120000

/* A budget for a job that will hang anyway, and one that a short job keeps on a busy host. */
#define HASTY_MS 20
#define SHORT_MS 500

#define NOBODY 65534
#define MIB ((size_t)1 << 20)

#define DEBUGFS "/sys/kernel/debug/{accel,dri}/0000:*/"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

_Noreturn void give_up(const char *file, int line, const char *what);

/* For the steps around what is tested. The harness reports the abort as a failure. */
#define must(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))

#define wait_until(condition)                                                    \
	for (int64_t limit_ = patient_deadline(); !(condition); usleep(2000)) {  \
		if (now_ns() > limit_)                                           \
			give_up(__FILE__, __LINE__, "stuck before " #condition); \
	}

int64_t now_ns(void);
int64_t patient_deadline(void);

/* These use the first match of a glob pattern, and fail with a negative errno. */
int open_path(const char *pattern, int flags);
int write_text(const char *pattern, const char *text);
int read_text(const char *pattern, char *text, size_t size);

/* The number after the first occurrence of the key. */
uint64_t number_after(const char *text, const char *key);

void set_parameter(const char *name, unsigned int value);
/* Timeouts that no slow machine reaches, and the default quota. */
void restore_parameters(void);

/* Returns a descriptor, or a negative errno while the driver is not bound. */
int try_open_device(void);
int open_device(void);
/* Opens it with that real user id. */
int open_device_as(uid_t user);
int open_device_memory(void);
/* Reads a file of the PCI device's folder in sysfs. */
int try_read_attribute(const char *name, char *text, size_t size);
void read_attribute(const char *name, char *text, size_t size);
/* Whether the device reads system memory, or else has a heap. */
bool has_dma(void);
int try_bind(void);
void unbind(void);
void rebind(void);
void remove_from_bus(void);
/* Brings back a device that is unbound or removed, and waits for one that is wedged. */
void revive_device(void);

/* A number from the debugfs state, such as "live_jobs:". */
uint64_t driver_state(const char *key);
bool state_mentions(const char *words);
/* Whether a command with this GUID is on the device. */
bool device_holds(uint64_t guid);
bool is_wedged(void);
/* Ends the process unless every job and all device memory come free. */
void wait_for_no_leak(void);

/* Opens the kernel's log at its end. */
int open_log(void);
/* Reads on, up to the first line with these words. */
bool log_mentions(int log, const char *words);

void discard_crash_dump(void);
/* Waits for a crash dump, and removes it. */
void take_crash_dump(char *text, size_t size);

#endif
