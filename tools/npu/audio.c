/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <sndfile.h>
#include <soxr.h>

#include "audio.h"
#include "report.h"
#include "tensor.h"

#define MAX_SAMPLES (1u << 28)
#define MAX_INPUT_CHANNELS 2
#define READ_FRAMES 65536
/* A program that writes a WAV to a pipe states a size such as this, since it cannot know it. */
#define UNKNOWN_RIFF_BYTES 0x7fff0000u

static sf_count_t on_tell(void *stream)
{
	return ftello(stream);
}

static sf_count_t on_seek(sf_count_t offset, int whence, void *stream)
{
	if (fseeko(stream, offset, whence))
		fseeko(stream, 0, SEEK_END);
	return ftello(stream);
}

static sf_count_t on_length(void *stream)
{
	sf_count_t position = on_tell(stream), length = on_seek(0, SEEK_END, stream);

	on_seek(position, SEEK_SET, stream);
	return length;
}

static sf_count_t on_read(void *data, sf_count_t bytes, void *stream)
{
	return (sf_count_t)fread(data, 1, bytes, stream);
}

/* libsndfile takes what there is of such a file, and says nothing. */
static bool is_cut_wav(const struct file *file)
{
	uint32_t bytes;

	if (!file_starts_with(file, "RIFF"))
		return false;
	memcpy(&bytes, file->data + 4, sizeof(bytes));
	return bytes > file->bytes && bytes < UNKNOWN_RIFF_BYTES;
}

static int fail_too_long(const struct file *file)
{
	return fail("%s: the sound has more than %u samples", file->path, MAX_SAMPLES);
}

static int read_frames(struct audio *audio, const struct file *file, SNDFILE *sound,
		       const SF_INFO *info)
{
	sf_count_t got;

	audio->channels = info->channels;
	audio->rate = info->samplerate;
	do {
		size_t used = audio->frames * audio->channels;

		if (used > MAX_SAMPLES)
			return fail_too_long(file);
		audio->samples = must_have(
			reallocarray(audio->samples, used + READ_FRAMES * (size_t)audio->channels,
				     sizeof(float)));
		got = sf_readf_float(sound, audio->samples + used, READ_FRAMES);
		audio->frames += got;
	} while (got > 0 && !sf_error(sound));

	if (sf_error(sound))
		return fail("%s: cannot decode the sound: %s", file->path, sf_strerror(sound));
	if (is_cut_wav(file) ||
	    (info->frames != SF_COUNT_MAX && (size_t)info->frames > audio->frames))
		return fail("%s: truncated after %zu samples", file->path, audio->frames);
	return audio->frames ? 0 : fail("%s: the sound has no samples", file->path);
}

static int decode(struct audio *audio, const struct file *file)
{
	SF_VIRTUAL_IO io = {
		.get_filelen = on_length, .seek = on_seek, .read = on_read, .tell = on_tell
	};
	FILE *stream = file_stream(file);
	SF_INFO info = { 0 };
	SNDFILE *sound = sf_open_virtual(&io, SFM_READ, &info, stream);
	int err;

	if (sound) {
		err = read_frames(audio, file, sound, &info);
		sf_close(sound);
	} else {
		err = fail("%s: cannot decode the sound: %s", file->path, sf_strerror(NULL));
	}
	fclose(stream);
	return err;
}

/* Each new channel is the mean of the old ones. */
static void mix(struct audio *audio, uint32_t channels)
{
	float *mixed = allocate(audio->frames * channels, sizeof(*mixed));

	for (size_t frame = 0; frame < audio->frames; frame++) {
		double sum = 0;

		for (uint32_t c = 0; c < audio->channels; c++)
			sum += audio->samples[frame * audio->channels + c];
		for (uint32_t c = 0; c < channels; c++)
			mixed[frame * channels + c] = (float)(sum / audio->channels);
	}
	free(audio->samples);
	audio->samples = mixed;
	audio->channels = channels;
}

static int resample(struct audio *audio, const struct file *file, uint32_t rate)
{
	size_t room = (size_t)ceil((double)audio->frames * rate / audio->rate);
	float *source = audio->samples;
	soxr_error_t error;

	if (rate > AUDIO_MAX_RATE || audio->rate > AUDIO_MAX_RATE)
		return fail("%s: cannot resample from %u Hz to %u Hz; the limit is %u", file->path,
			    audio->rate, rate, AUDIO_MAX_RATE);
	if (room * audio->channels > MAX_SAMPLES)
		return fail_too_long(file);
	audio->samples = allocate(room * audio->channels, sizeof(float));
	error = soxr_oneshot(audio->rate, rate, audio->channels, source, audio->frames, NULL,
			     audio->samples, room, &audio->frames, NULL, NULL, NULL);
	audio->rate = rate;
	free(source);
	return error ? fail("%s: cannot resample: %s", file->path, error) : 0;
}

/* The longest axis, or the last open one if none is long. */
static uint32_t time_axis(const struct npu_tensor_info *info)
{
	uint32_t longest = 0;

	for (uint32_t axis = 0; axis < info->shape.rank; axis++)
		if (info->shape.dims[axis] >= info->shape.dims[longest])
			longest = axis;
	if (info->shape.dims[longest] <= MAX_INPUT_CHANNELS && info->unknown_dims)
		return 31 - __builtin_clz(info->unknown_dims);
	return longest;
}

static void report_length(const struct audio *audio, const struct file *file, size_t frames)
{
	if (audio->frames != frames)
		report("note: %s has %.4g s, and the input takes %.4g s: %s", file->path,
		       (double)audio->frames / audio->rate, (double)frames / audio->rate,
		       audio->frames > frames ? "the rest is left out" : "silence is added");
}

int audio_load(struct audio *audio, const struct file *file, struct audio_format format,
	       struct npu_tensor_info *info)
{
	const uint32_t axis = time_axis(info);
	struct npu_shape shape = info->shape;
	size_t across = shape.rank && info->bytes ? tensor_elements(info) / shape.dims[axis] : 0;
	/* TFLite's metadata can say that one axis holds channels in turns. */
	size_t channels = across == 1 && format.channels ? format.channels : across;

	if (!channels || channels > MAX_INPUT_CHANNELS ||
	    !(tensor_is_real(info) || info->type == NPU_TYPE_INT16))
		return fail(
			"%s: input '%s' takes %s, which is not one waveform with 1 or 2 channels; give features such as a spectrogram as an .npy file",
			file->path, tensor_name(info), tensor_describe(info).text);
	if (decode(audio, file))
		return -1;
	if (audio->channels != channels)
		mix(audio, channels);
	if (!format.rate)
		report("note: the model states no sample rate, so %s stays at %u Hz; --rate resamples it",
		       file->path, audio->rate);
	else if (format.rate != audio->rate && resample(audio, file, format.rate))
		return -1;

	for (uint32_t before = 0; before < axis; before++)
		audio->planar |= shape.dims[before] > 1;
	if (info->unknown_dims >> axis & 1) {
		shape.dims[axis] = (int32_t)(audio->frames * channels / across);
		tensor_set_shape(info, &shape);
	}
	report_length(audio, file, tensor_elements(info) / channels);
	return 0;
}

void audio_fill(const struct audio *audio, const struct npu_tensor_info *info, void *data)
{
	const size_t count = tensor_elements(info), frames = count / audio->channels;
	const float full_scale = tensor_is_real(info) ? 1 : -INT16_MIN;

	for (size_t i = 0; i < count; i++) {
		size_t at = audio->planar ? i % frames * audio->channels + i / frames : i;

		tensor_set(info, data, i,
			   at < audio->frames * audio->channels ? audio->samples[at] * full_scale :
								  0);
	}
}
