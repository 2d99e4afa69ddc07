// SPDX-License-Identifier: MIT
/* Loads a model from a file or from memory. */
#include <inttypes.h>

#include "graph/weight_cache.h"
#include "import/identify.h"
#include "import/tflite/tflite.h"
#include "model/model.h"
#include "ops/custom.h"
#include "util/sized.h"

static int check_size(uint64_t bytes)
{
	if (bytes < TFLITE_HEADER_BYTES)
		return fail(-EINVAL, "not a TFLite model: it has only %" PRIu64 " bytes", bytes);
	if (bytes > NPU_MAX_FILE_BYTES)
		return fail(-E2BIG, "the file has %" PRIu64 " bytes, and the limit is %" PRIu64,
			    bytes, NPU_MAX_FILE_BYTES);
	return 0;
}

static int read_model(struct npu_model *model, const uint8_t *data, size_t bytes,
		      const struct npu_model_options *given)
{
	struct tflite_source source = { .data = data, .bytes = bytes };
	struct npu_model_options options;
	int err = check_size(bytes);

	if (err)
		return err;
	err = refuse_known_format(data, bytes);
	if (err)
		return err;
	err = sized_read(&options, given);
	if (err)
		return err;
	for (size_t i = 0; i < options.custom_operator_count; i++) {
		err = network_add_custom_op(&model->network, options.custom_operators[i]);
		if (err)
			return err;
	}
	model->file = data;
	model->file_bytes = bytes;
	source.signature = options.signature;
	err = tflite_import(&source, &model->network);
	if (err)
		return err;
	return model_finish(model);
}

static int drop_on_failure(struct npu_model **model, int err)
{
	if (err) {
		npu_model_destroy(*model);
		*model = NULL;
	}
	return err;
}

int npu_model_load_memory(const void *data, size_t bytes, const struct npu_model_options *options,
			  struct npu_model **model)
{
	int err = model_create(model);

	if (err)
		return err;
	return drop_on_failure(model, read_model(*model, data, bytes, options));
}

static bool lies_in_file(const struct npu_model *model, const struct tensor *tensor)
{
	const uintptr_t file = (uintptr_t)model->file;

	if (tensor->quant.block_length &&
	    (uintptr_t)tensor->quant.block_scales - file >= model->file_bytes)
		return false;
	return (uintptr_t)tensor->data - file < model->file_bytes;
}

static int read_signature(const struct npu_model *model, const char *name, struct npu_model *other)
{
	const struct network *network = &other->network;
	int err;

	other->network.custom_ops = model->network.custom_ops;
	other->network.custom_op_count = model->network.custom_op_count;
	err = read_model(other, model->file, model->file_bytes,
			 &NPU_INIT(npu_model_options, .signature = name));
	/* What the reader had to copy goes before the cache does. */
	for (uint32_t id = 0; !err && id < network->tensor_count; id++)
		if (!lies_in_file(model, network->tensors[id]))
			network->tensors[id]->shared_data = NULL;
	return err;
}

int model_load_signature(const struct npu_model *model, const char *name, struct npu_model **other)
{
	int err;

	if (!model->file)
		return fail(-ENOENT, "the model has no signature '%s'; it has none", name);
	err = model_create_sharing(model->network.weights, other);
	return drop_on_failure(other, err ?: read_signature(model, name, *other));
}

static int read_file(struct npu_model *model, const char *path,
		     const struct npu_model_options *options)
{
	const uint8_t *data;
	size_t bytes;
	int err = weight_cache_read_file(model->network.weights, path, &data, &bytes);

	if (err)
		return err;
	return read_model(model, data, bytes, options);
}

int npu_model_load_file(const char *path, const struct npu_model_options *options,
			struct npu_model **model)
{
	int err = model_create(model);

	if (err)
		return err;
	err = read_file(*model, path, options);
	return drop_on_failure(model, err ? fail_within(err, "%s", path) : 0);
}
