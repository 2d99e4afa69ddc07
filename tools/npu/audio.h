/* SPDX-License-Identifier: MIT */
/* Makes a model's input from a sound file. */
#ifndef CLI_AUDIO_H
#define CLI_AUDIO_H

#include <npu/npu.h>

#include "file.h"

#define AUDIO_MAX_RATE 1000000

/* What an input takes. Zero where that is not known. */
struct audio_format {
	uint32_t rate;
	uint32_t channels;
};

struct audio {
	float *samples; /* from -1 to 1, a frame after another; to be freed even after a failure */
	size_t frames;
	uint32_t channels;
	uint32_t rate;
	bool planar; /* the input takes a channel after another */
};

/* Decodes, mixes and resamples for an input. If its length is open, it gets the sound's. */
int audio_load(struct audio *audio, const struct file *file, struct audio_format format,
	       struct npu_tensor_info *info);

/* Silence follows a sound that is too short. */
void audio_fill(const struct audio *audio, const struct npu_tensor_info *info, void *data);

#endif
