// SPDX-License-Identifier: MIT
/* npu trace: one timeline of the library, the driver and the device. */
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "chrome.h"
#include "collector.h"
#include "command.h"
#include "file.h"
#include "report.h"
#include "system.h"
#include "target.h"

#define DRAIN_INTERVAL_MS 20
#define DEFAULT_RING_KIB 16384
#define MAX_RING_KIB (1 << 20)
#define DEFAULT_TOP 10

enum {
	OPTION_LIBRARY = 256,
	OPTION_BUFFER,
	OPTION_TOP,
};

struct trace {
	const char *path;
	uint32_t top;
	struct target target;
	struct collector_options collector;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct trace *trace = state->input;

	switch (key) {
	case 'o':
		trace->path = arg;
		return 0;
	case 'p':
		trace->target.pid = parse_count(state, "--pid", arg, 1, INT32_MAX);
		return 0;
	case 'd':
		trace->target.seconds = parse_count(state, "--duration", arg, 1, INT32_MAX);
		return 0;
	case 'v':
		trace->collector.is_verbose = true;
		return 0;
	case OPTION_LIBRARY:
		trace->collector.library = arg;
		return 0;
	case OPTION_BUFFER:
		trace->collector.ring_bytes =
			1024 * parse_count(state, "--buffer", arg, 4, MAX_RING_KIB);
		return 0;
	case OPTION_TOP:
		trace->top = parse_count(state, "--top", arg, 1, INT32_MAX);
		return 0;
	case ARGP_KEY_ARG:
		trace->target.command = &state->argv[state->next - 1];
		state->next = state->argc;
		return 0;
	case ARGP_KEY_END:
		if (trace->target.command && (trace->target.pid || trace->target.seconds))
			usage_error(state, "--pid and --duration do not go with a command");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp trace_argp = {
	.doc = "Traces the library, the driver and the device, for a command, a process or the whole system. The summary goes to standard error.",
	.args_doc = "[-- COMMAND [ARGUMENT...]]",
	.parser = parse_option,
	.options =
		(const struct argp_option[]){
			{ "output", 'o', "FILE", 0, "write a trace for Perfetto" },
			{ "pid", 'p', "PID", 0, "trace a running process" },
			{ "duration", 'd', "SECONDS", 0, "stop after this long, not at Ctrl-C" },
			{ "top", OPTION_TOP, "N", 0, "how many layers the summary shows (10)" },
			{ "library", OPTION_LIBRARY, "FILE", 0,
			  "the file that holds libnpu (the process's, or else npu's own)" },
			{ "buffer", OPTION_BUFFER, "KIB", 0,
			  "the size of the ring buffer (16384)" },
			{ "verbose", 'v', NULL, 0, "show libbpf's log" },
			{ 0 } },
};

static int record(struct trace *trace, struct timeline *timeline)
{
	struct collector *collector = collector_start(&trace->collector, timeline);
	uint64_t lost;
	int error;

	if (!collector)
		return -1;
	error = target_start(&trace->target);
	if (!trace->target.command)
		report("tracing; Ctrl-C stops");
	while (!error && !target_wait(&trace->target, DRAIN_INTERVAL_MS))
		collector_drain(collector);
	lost = collector_stop(collector);
	if (error || timeline_finish(timeline, lost))
		return -1;
	timeline_print_summary(timeline, trace->top, stderr);
	if (lost)
		report("warning: %" PRIu64 " events were lost; try a larger --buffer", lost);
	else if (!timeline_has_inferences(timeline))
		report("note: no whole inference was seen; for another copy of libnpu, use --library");
	return 0;
}

/* An argument may name a file as FILE, -xFILE, --option=FILE or --option=INPUT=FILE. */
static bool names_file(const char *argument, const char *path)
{
	if (argument[0] == '-' && argument[1] && file_is_same(path, argument + 2))
		return true;
	for (const char *at = strchr(argument, '='); at; at = strchr(at + 1, '='))
		if (file_is_same(path, at + 1))
			return true;
	return file_is_same(path, argument);
}

static bool process_uses_file(pid_t pid, const char *path)
{
	char pattern[64];
	bool uses = false;
	glob_t links;

	snprintf(pattern, sizeof(pattern), "/proc/%d/{fd,map_files}/*", pid);
	if (glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &links))
		return false;
	for (size_t i = 0; i < links.gl_pathc && !uses; i++)
		uses = file_is_same(path, links.gl_pathv[i]);
	globfree(&links);
	return uses;
}

static bool holds_other_data(const char *path)
{
	struct stat status;
	struct file file;
	bool is_trace;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size)
		return false;
	if (file_read(&file, strcmp(path, "-") ? path : "./-", PTRDIFF_MAX))
		return true;
	is_trace = file_starts_with(&file, CHROME_START);
	file_release(&file);
	return !is_trace;
}

static int check_output(const struct trace *trace)
{
	for (char *const *argument = trace->target.command; argument && *argument; argument++)
		if (names_file(*argument, trace->path))
			return fail("-o would destroy %s, which the command names in '%s'",
				    trace->path, *argument);
	if (trace->target.command && file_is_same(trace->path, "/dev/stdin"))
		return fail("-o would destroy %s, which is the command's standard input",
			    trace->path);
	if (trace->target.pid && process_uses_file(trace->target.pid, trace->path))
		return fail("-o would destroy %s, which process %d is using", trace->path,
			    trace->target.pid);
	if (trace->collector.library && file_is_same(trace->path, trace->collector.library))
		return fail("-o would destroy %s, which is the library", trace->path);
	/* A command also reads files that it does not name, such as a model's external data. */
	if (holds_other_data(trace->path))
		return fail("-o would destroy %s, which is not a trace; remove it first",
			    trace->path);
	return 0;
}

static int run(struct trace *trace)
{
	struct collector_options *options = &trace->collector;
	struct timeline *timeline;
	char *found = NULL;
	int error;

	if (check_output(trace) || system_check(&options->has_driver) ||
	    target_open(&trace->target))
		return -1;
	options->pid = trace->target.pid;
	options->only_descendants = trace->target.command;
	if (options->library && access(options->library, R_OK))
		return fail("cannot read %s: %m", options->library);
	/* libbpf would look for a bare name among the system's files. */
	found = options->library ? must_have(realpath(options->library, NULL)) :
				   system_find_library(options->pid);
	options->library = found;
	timeline = found ? timeline_create(trace->path) : NULL;
	error = timeline ? record(trace, timeline) : -1;
	timeline_destroy(timeline);
	free(found);
	return error;
}

int main(int argc, char **argv)
{
	static char name[] = "npu trace";
	struct trace trace = { .path = "/dev/null",
			       .top = DEFAULT_TOP,
			       .collector.ring_bytes = 1024 * DEFAULT_RING_KIB };

	argp_err_exit_status = EXIT_USAGE;
	argv[0] = name;
	argp_parse(&trace_argp, argc, argv, ARGP_IN_ORDER, NULL, &trace);
	return run(&trace) ? EXIT_FAILURE : trace.target.status;
}
