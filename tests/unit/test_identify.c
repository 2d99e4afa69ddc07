// SPDX-License-Identifier: MIT
/* Files of other formats are named as what they are. */
#include <errno.h>
#include <string.h>

#include "import/identify.h"
#include "kernels/macros.h"
#include "support/support.h"

#define START(text) .start = (text), .bytes = sizeof(text) - 1
#define ZIP_HEADER "PK\3\4\0\0\x08\x08\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x0e\0\x14\0"

struct sample {
	const char *name;
	const char *start;
	size_t bytes;
};

static const struct sample foreign[] = {
	{ .name = "a GGUF file", START("GGUF\3\0\0\0") },
	{ .name = "a safetensors file", START("\x40\x77\0\0\0\0\0\0{\"__metadata__\":") },
	{ .name = "a PyTorch file", START(ZIP_HEADER "model/data.pklFB") },
	{ .name = "a PyTorch file", START(ZIP_HEADER "model/data/0FB") },
	{ .name = "a PyTorch file",
	  START("\x80\2\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.") },
	{ .name = "a Python pickle", START("\x80\4\x95\x0a\0\0\0\0\0\0\0}") },
	{ .name = "a .litertlm bundle", START("LITERTLM\1\0\0\0") },
	{ .name = "a Git LFS pointer",
	  START("version https://git-lfs.github.com/spec/v1\noid sha256:") },
	{ .name = "an ONNX Runtime .ort file", START("\x14\0\0\0ORTM\0\0") },
	{ .name = "an HDF5 (Keras) file", START("\x89HDF\r\n\x1a\n\0\0") },
	{ .name = "a Keras archive", START(ZIP_HEADER "metadata.json{\"keras_version\": ") },
	{ .name = "a zip archive", START(ZIP_HEADER "ssd/data/detect.tflite") },
	{ .name = "a gzip file", START("\x1f\x8b\x08\0\0\0\0\0\0\3") },
	{ .name = "an HTML page", START("\n\n<!DOCTYPE html>\n<html>") },
	{ .name = "an HTML page", START("<html lang=\"en\">") },
};

static void each_format_is_named(void **state)
{
	struct npu_model *model;

	for (const struct sample *sample = foreign; sample < foreign + ARRAY_SIZE(foreign);
	     sample++) {
		int err = npu_model_load_memory(sample->start, sample->bytes, NULL, &model);

		assert_refused(err, -ENOTSUP, sample->name);
		assert_refused(err, -ENOTSUP, "Documentation/models.md, Converting");
	}
}

static void nothing_past_the_end_is_read(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(foreign); i++)
		for (size_t bytes = 0; bytes < foreign[i].bytes; bytes++) {
			void *part = memcpy(guarded_alloc(bytes, false), foreign[i].start, bytes);
			int err = refuse_known_format(part, bytes);

			assert_true(!err || (err == -ENOTSUP && bytes > 2));
			guarded_free(part, bytes);
		}
}

static void models_are_let_through(void **state)
{
	static const struct sample models[] = {
		{ START("\x1c\0\0\0TFL3\x14\0") },
		{ START("PK\3\4TFL3\x14\0") },
		{ START("\x08\x07\x12\x07pytorch\x1a\x06<html>") },
	};

	for (size_t i = 0; i < ARRAY_SIZE(models); i++)
		assert_ok(refuse_known_format((const uint8_t *)models[i].start, models[i].bytes));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_format_is_named),
		cmocka_unit_test(nothing_past_the_end_is_read),
		cmocka_unit_test(models_are_let_through),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
