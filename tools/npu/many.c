/* SPDX-License-Identifier: MIT */
#include <stdlib.h>
#include <string.h>

#include "batch.h"
#include "command.h"
#include "listing.h"
#include "many.h"
#include "progress.h"
#include "report.h"

struct item {
	const struct listed_file *file;
	struct sample sample;
	struct json_object *line;
	bool has_failed;
};

struct queue {
	struct job *job;
	struct results *results;
	size_t batch_size;
	struct batch batch;
	struct listing listing;

	struct item *items;
	size_t opened, printed, failed;
	struct item *waiting[MAX_BATCH]; /* for a run */
	size_t waiting_count;
};

static bool are_archives(const struct job *job)
{
	for (size_t i = 0; i < job->file_count; i++)
		if (!has_extension(job->files[i], ".npz") && !is_folder(job->files[i]))
			return false;
	return true;
}

bool has_many_files(const struct job *job, size_t open_inputs)
{
	for (size_t i = 0; i < job->input_count; i++)
		if (job->paths[i] && is_folder(job->paths[i]))
			return true;
	for (size_t i = 0; i < job->file_count; i++)
		if (is_folder(job->files[i]))
			return true;
	return job->file_count > 1 && open_inputs && (open_inputs == 1 || are_archives(job));
}

/* Leaves in the job's files what is to be listed, and in its paths what every inference gets. */
static int find_varying_input(struct job *job, size_t open_inputs)
{
	if ((!open_inputs || (open_inputs > 1 && !are_archives(job))) && job_assign_in_order(job))
		return -1;
	for (size_t i = 0; i < job->input_count; i++) {
		if (!job->paths[i] || !is_folder(job->paths[i]))
			continue;
		if (job->file_count)
			return fail(
				"only one input can have many files; save the inputs of each inference as one .npz file");
		job->files[job->file_count++] = (char *)job->paths[i];
		job->paths[i] = NULL;
	}
	for (size_t i = 0; i < job->input_count; i++)
		if (job->paths[i] && !strcmp(job->paths[i], "-"))
			return fail(
				"standard input can be read only once, and every file's inference needs it");
	return 0;
}

static int list_files(struct queue *queue)
{
	const char *folders[] = { queue->results->folder, queue->results->picture };
	struct job *job = queue->job;

	for (size_t i = 0; i < job->file_count; i++)
		if (listing_add(&queue->listing, job->files[i], folders, ARRAY_SIZE(folders)))
			return -1;
	if (!queue->listing.count)
		return fail("%s has no file that is " FORMAT_NAMES
			    ", and none that ends in .raw or .bin",
			    job->files[0]);
	job_use_inputs(job);
	for (size_t i = 0; i < queue->listing.count; i++)
		job_use_file(job, "input", queue->listing.files[i].path);
	return 0;
}

/* Ends the part of an item's work that record_messages() began. Passes on only what ends the job.
 */
static int settle(struct item *item, int err)
{
	record_messages(NULL);
	item->has_failed |= err != 0;
	return err == FAILED_FOR_ALL ? err : 0;
}

static char *place_in(const char *folder, const char *name, const char *extension)
{
	if (!folder)
		return NULL;
	return format_text("%s%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name,
			   extension);
}

static int take_results(struct queue *queue, struct item *item, size_t row)
{
	char *folder = place_in(queue->results->folder, item->file->name, "");
	char *picture = place_in(queue->results->picture, item->file->name, ".png");
	const struct destination destination = { .folder = folder,
						 .picture = picture,
						 .line = item->line };
	int err;

	record_messages(item->line);
	err = results_take(queue->results, queue->job, &item->sample, row, queue->batch.rows,
			   &destination);
	free(picture);
	free(folder);
	return settle(item, err);
}

static int run_items(struct queue *queue, struct item **items, size_t count);

static int run_one_at_a_time(struct queue *queue, struct item **items, size_t count)
{
	int err = 0;

	for (size_t i = 0; i < count && !err; i++)
		err = run_items(queue, &items[i], 1);
	return err;
}

/* Keeps the items whose values fit, each in its row. */
static int fill_rows(struct queue *queue, struct item **items, size_t *count)
{
	const struct job *job = queue->job;
	size_t filled = 0;

	for (size_t i = 0; i < *count; i++) {
		record_messages(items[i]->line);
		if (settle(items[i], sample_fill(&items[i]->sample, &job->inference, &job->options,
						 filled, queue->batch.rows)))
			return FAILED_FOR_ALL;
		if (!items[i]->has_failed)
			items[filled++] = items[i];
	}
	*count = filled;
	return 0;
}

static int run_items(struct queue *queue, struct item **items, size_t count)
{
	struct npu_runner *runner = queue->job->inference.runner;
	int err;

	record_messages(count == 1 ? items[0]->line : NULL);
	err = batch_shape(&queue->batch, queue->job, &items[0]->sample, count);
	if (err > 0 || (err == -1 && count > 1))
		return run_one_at_a_time(queue, items, count);
	if (err)
		return settle(items[0], err);
	err = fill_rows(queue, items, &count);
	if (err || !count)
		return err;
	batch_pad(&queue->batch, queue->job, count);

	/* No file's result may depend on the one before it. */
	if (npu_runner_reset(runner) || npu_runner_run(runner)) {
		if (count > 1)
			return run_one_at_a_time(queue, items, count);
		record_messages(items[0]->line);
		return settle(items[0], fail("%s: %s", items[0]->file->path, npu_last_error()));
	}
	for (size_t row = 0; row < count && !err; row++)
		err = take_results(queue, items[row], row);
	return err;
}

/* Runs what waits, and prints the lines up to an item. */
static int flush(struct queue *queue, size_t end)
{
	if (queue->waiting_count && run_items(queue, queue->waiting, queue->waiting_count))
		return -1;
	queue->waiting_count = 0;
	for (; queue->printed < end; queue->printed++) {
		struct item *item = &queue->items[queue->printed];

		progress_hide();
		json_print_line(item->line);
		sample_close(&item->sample);
		queue->failed += item->has_failed;
	}
	progress_show(queue->printed, queue->listing.count);
	return ferror(stdout) ? -1 : 0;
}

static int open_item(struct queue *queue, struct item *item)
{
	struct job *job = queue->job;
	int err;

	item->line = json_new();
	json_add_text(item->line, "file", item->file->path);
	record_messages(item->line);
	err = sample_open(&item->sample, &job->inference, &job->options, job->paths,
			  item->file->path);
	if (!err && !job->inference.plan)
		err = batch_start(&queue->batch, job, &item->sample, queue->batch_size);
	if (err)
		sample_close(&item->sample);
	return settle(item, err);
}

static int run_queue(struct queue *queue)
{
	progress_show(0, queue->listing.count);
	for (size_t i = 0; i < queue->listing.count; i++) {
		struct item *item = &queue->items[queue->opened++];

		item->file = &queue->listing.files[i];
		if (open_item(queue, item))
			return -1;
		if (!item->has_failed) {
			if (queue->waiting_count &&
			    !batch_can_join(&queue->waiting[0]->sample, &item->sample) &&
			    flush(queue, i))
				return -1;
			queue->waiting[queue->waiting_count++] = item;
		}
		if ((!queue->waiting_count || queue->waiting_count >= queue->batch.capacity ||
		     queue->waiting_count == MAX_BATCH) &&
		    flush(queue, i + 1))
			return -1;
	}
	return flush(queue, queue->listing.count);
}

static int run_listed(struct queue *queue)
{
	const size_t count = queue->listing.count;
	int err;

	queue->items = allocate(count, sizeof(*queue->items));
	err = run_queue(queue);
	progress_hide();
	for (size_t i = queue->printed; i < queue->opened; i++) {
		json_object_put(queue->items[i].line);
		sample_close(&queue->items[i].sample);
	}
	free(queue->items);
	if (err)
		return fail("stopped after %zu of %zu files", queue->printed, count);
	if (queue->job->inference.runner)
		inference_report_fallbacks(&queue->job->inference);
	return queue->failed ? fail("%zu of %zu files failed", queue->failed, count) : 0;
}

int run_many(struct job *job, struct results *results, size_t open_inputs, size_t batch_size,
	     const char *profile_path)
{
	struct queue queue = { .job = job, .results = results, .batch_size = batch_size };
	int err;

	if (results->picture && has_extension(results->picture, ".png") &&
	    !is_folder(results->picture))
		return fail("with many files, --draw takes a folder for their pictures, and not %s",
			    results->picture);
	job->options.fills_one_row = job->input_count == 1;
	err = find_varying_input(job, open_inputs) ?: list_files(&queue);
	if (!err)
		err = job_start_profile(job, profile_path) ?: run_listed(&queue);
	listing_release(&queue.listing);
	return err;
}
