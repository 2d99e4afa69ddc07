// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include "replay.h"
#include "report.h"

struct outcome_args outcome_args(struct outcome outcome)
{
	struct outcome_args args = { "" };

	if (!outcome.is_finished)
		append(args.text, sizeof(args.text), ",\"unfinished\":true");
	else if (outcome.is_paused)
		append(args.text, sizeof(args.text), ",\"paused\":true");
	else if (outcome.status)
		append(args.text, sizeof(args.text), ",\"status\":%d", outcome.status);
	return args;
}

struct outcome outcome_unfinished(const struct replay *replay, uint64_t last_seen_ns)
{
	return (struct outcome){ replay->summary.lost ? last_seen_ns :
							MAX(replay->stop_ns, last_seen_ns) };
}

void outcome_count(struct replay *replay, struct outcome outcome)
{
	replay->summary.unfinished += !outcome.is_finished;
	replay->summary.failed += outcome.status != 0;
}
