// SPDX-License-Identifier: MIT
/* Loads a model from a file or from memory. */
#include <inttypes.h>

#include "graph/weight_cache.h"
#include "import/identify.h"
#include "import/onnx/onnx.h"
#include "import/tflite/tflite.h"
#include "model/model.h"
#include "ops/custom.h"
#include "util/file_image.h"
#include "util/sized.h"

static int import_file(const struct model_file *file, const char *signature,
		       struct npu_model *model)
{
	struct network *network = &model->network;
	int err;

	if (file->bytes > NPU_MAX_FILE_BYTES)
		return fail(-E2BIG, "the file has %zu bytes, and the limit is %" PRIu64,
			    file->bytes, NPU_MAX_FILE_BYTES);
	model->is_tflite = tflite_has_identifier(file->data, file->bytes);
	if (model->is_tflite)
		return tflite_import(file, signature, network);
	err = refuse_known_format(file->data, file->bytes);
	if (err)
		return err;
	if (!onnx_is_likely(file->data, file->bytes))
		return fail(-EINVAL, "not a TFLite model or an ONNX model%s",
			    file->bytes ? "" : ": it is empty");
	if (signature)
		return fail(-ENOENT, "the model has no signature '%s'; it has none", signature);
	return onnx_import(file, network);
}

static int read_model(struct npu_model *model, const struct model_file *file,
		      const struct npu_model_options *given)
{
	struct npu_model_options options;
	int err = sized_read(&options, given);

	if (err)
		return err;
	for (size_t i = 0; i < options.custom_operator_count; i++) {
		err = network_add_custom_op(&model->network, options.custom_operators[i]);
		if (err)
			return err;
	}
	err = import_file(file, options.signature, model);
	if (err)
		return err;
	/* Only a file that has signatures is read again. */
	model->file = model->network.signature_count ? file->data : NULL;
	model->file_bytes = file->bytes;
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
	return drop_on_failure(
		model,
		read_model(*model, &(struct model_file){ .data = data, .bytes = bytes }, options));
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
	err = read_model(other,
			 &(struct model_file){ .data = model->file, .bytes = model->file_bytes },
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

int npu_model_load_signature(struct npu_model *model, const char *name, struct npu_model **other)
{
	int err;

	*other = NULL;
	if (!name)
		return fail(-EINVAL, "the signature has no name");
	err = model_load_signature(model, name, other);
	if (!err)
		(*other)->weights_owner = model_get(model);
	return err;
}

static int read_file(struct npu_model *model, const char *path,
		     const struct npu_model_options *options)
{
	struct model_file file = { .path = path };
	int err = weight_cache_read_file(model->network.weights, path, &file.image);

	if (err)
		return err;
	file.data = file.image->data;
	file.bytes = file.image->bytes;
	return read_model(model, &file, options);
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
