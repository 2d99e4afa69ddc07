/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "command.h"
#include "format.h"
#include "npy.h"

static const struct format formats[] = {
	{ .name = "raw", .content = CONTENT_RAW, .extensions = { ".raw", ".bin" } },
	{ .name = ".npy",
	  .content = CONTENT_ARRAY,
	  .magics = { NPY_MAGIC },
	  .extensions = { ".npy" } },
	{ .name = ".npz",
	  .content = CONTENT_ARCHIVE,
	  .magics = { "PK\3\4", "PK\5\6" },
	  .extensions = { ".npz" } },
	{ .name = "JPEG",
	  .content = CONTENT_IMAGE,
	  .magics = { "\xff\xd8\xff" },
	  .extensions = { ".jpg", ".jpeg" },
	  .decode = image_decode_jpeg },
	{ .name = "PNG",
	  .content = CONTENT_IMAGE,
	  .magics = { "\x89PNG" },
	  .extensions = { ".png" },
	  .decode = image_decode_png },
	{ .name = "WebP",
	  .content = CONTENT_IMAGE,
	  .magics = { "RIFF????WEBP" },
	  .extensions = { ".webp" },
	  .decode = image_decode_webp },
	{ .name = "BMP",
	  .content = CONTENT_IMAGE,
	  .magics = { "BM????____" },
	  .extensions = { ".bmp" },
	  .decode = image_decode_bmp },
	{ .name = "GIF",
	  .content = CONTENT_IMAGE,
	  .magics = { "GIF87a", "GIF89a" },
	  .extensions = { ".gif" },
	  .decode = image_decode_gif },
	{ .name = "PPM",
	  .content = CONTENT_IMAGE,
	  .magics = { "P2", "P3", "P5", "P6" },
	  .extensions = { ".ppm", ".pgm", ".pnm" },
	  .decode = image_decode_pnm },
	{ .name = "WAV",
	  .content = CONTENT_AUDIO,
	  .magics = { "RIF?????WAVE", "RF64????WAVE" },
	  .extensions = { ".wav" } },
	{ .name = "FLAC",
	  .content = CONTENT_AUDIO,
	  .magics = { "fLaC", "ID3?_" },
	  .extensions = { ".flac" } },
};

bool has_extension(const char *path, const char *extension)
{
	const char *dot = strrchr(path, '.');

	return dot && !strcasecmp(dot, extension);
}

const struct format *format_by_name(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		for (const char *const *extension = formats[i].extensions; *extension; extension++)
			if (has_extension(path, *extension))
				return &formats[i];
	return NULL;
}

static bool has_magic(const struct file *file, const char *magic)
{
	if (file->bytes < strlen(magic))
		return false;
	for (size_t i = 0; magic[i]; i++)
		if (magic[i] != '?' && file->data[i] != (magic[i] == '_' ? 0 : (uint8_t)magic[i]))
			return false;
	return true;
}

const struct format *format_by_content(const struct file *file)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		for (const char *const *magic = formats[i].magics; *magic; magic++)
			if (has_magic(file, *magic))
				return &formats[i];
	return NULL;
}
