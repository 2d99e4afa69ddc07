/* SPDX-License-Identifier: MIT */
/* A model is an immutable graph. */
#ifndef NPU_MODEL_H
#define NPU_MODEL_H

#include <npu/custom.h>
#include <npu/guid.h>

#ifdef __cplusplus
extern "C" {
#endif

struct npu_model;

/* The options may be NULL. */
struct npu_model_options {
	size_t size;
	const char *signature; /* the entry point to load; the file's first subgraph */
	const struct npu_custom_operator *const *custom_operators; /* copied */
	size_t custom_operator_count;
};

/* Reads a TFLite or ONNX file, which its content tells apart. */
NPU_API int npu_model_load_file(const char *path, const struct npu_model_options *options,
				struct npu_model **model);

/*
 * The same from memory, which must stay unchanged until the model and its plans are destroyed. An
 * ONNX model with external data needs its file.
 */
NPU_API int npu_model_load_memory(const void *data, size_t bytes,
				  const struct npu_model_options *options,
				  struct npu_model **model);

/* Another signature of the model's file, as a model of its own on the same weights. */
NPU_API int npu_model_load_signature(struct npu_model *model, const char *name,
				     struct npu_model **other);

NPU_API void npu_model_destroy(struct npu_model *model);

struct npu_property {
	const char *key, *value;
};

/* What the file says of itself. Texts are not always valid UTF-8, and NULL where it has none. */
struct npu_model_info {
	size_t size;
	const char *format; /* "tflite" or "onnx" */
	const char *signature; /* the one that this model is */

	/* Of an ONNX file. */
	const char *producer, *domain, *description, *graph_name, *graph_description;
	int64_t version; /* -1 if it states none */
	const struct npu_property *properties;
	size_t property_count;
	const char *const *external_files; /* the real paths of those that its data was read from */
	size_t external_file_count;
};

/* The caller sets info->size. Pointers in the answer live as long as the model. */
NPU_API int npu_model_query(const struct npu_model *model, struct npu_model_info *info);

NPU_API size_t npu_model_input_count(const struct npu_model *model);
NPU_API size_t npu_model_output_count(const struct npu_model *model);

/* The caller sets info->size. Pointers in the answer live as long as the model. */
NPU_API int npu_model_input_info(const struct npu_model *model, size_t index,
				 struct npu_tensor_info *info);
NPU_API int npu_model_output_info(const struct npu_model *model, size_t index,
				  struct npu_tensor_info *info);

/* The index of the input or output with this name in the signature, or else this tensor name. */
NPU_API int npu_model_find_input(const struct npu_model *model, const char *name);
NPU_API int npu_model_find_output(const struct npu_model *model, const char *name);

/* The signatures that the file has; NULL past the last. */
NPU_API const char *npu_model_signature_name(const struct npu_model *model, size_t index);

/* Made from the model's operators and their names. */
NPU_API struct npu_static_guid npu_model_guid(const struct npu_model *model);

#ifdef __cplusplus
}
#endif

#endif
