/* SPDX-License-Identifier: MIT */
/* The files of one inference, and how each becomes an input. */
#ifndef CLI_SAMPLE_H
#define CLI_SAMPLE_H

#include "audio.h"
#include "format.h"
#include "inference.h"
#include "preprocess.h"

struct sample_options {
	struct preprocess_options image;
	uint32_t rate; /* of sound; 0 for the model's */
	bool fills_one_row; /* an image is one of a batch that the model or --shape has fixed */
};

/* One input's. */
struct source {
	struct file file;
	char *array_path; /* of an array out of an archive */
	enum content content;
	image_decode_fn *decode;
	struct picture picture;
	struct audio audio;
	struct npu_shape shape; /* that the input needs for it */
	bool gives_shape; /* that is not simply the model's */
};

struct sample {
	struct source *sources;
	size_t count;
};

/*
 * Reads and decodes a path for each input. Of those whose path is NULL, the file at rest_path fills
 * the first, or all if it is an .npz file. To be closed even after a failure.
 */
int sample_open(struct sample *sample, const struct inference *inference,
		const struct sample_options *options, const char *const *paths,
		const char *rest_path);

/* Writes a row of each of the runner's inputs, which have that many rows along their first axis. */
int sample_fill(const struct sample *sample, const struct inference *inference,
		const struct sample_options *options, size_t row, size_t rows);

/* The first source that is an image, or NULL. */
const struct source *sample_photo(const struct sample *sample);

/* Keeps only the kind of content and the shape of each source. */
void sample_drop_data(struct sample *sample);
void sample_close(struct sample *sample);

#endif
