/* SPDX-License-Identifier: MIT */
/*
 * The part of LiteRT's binary interface that a delegate meets, from TFLite 2.19 on. Structs that
 * LiteRT owns end with the last member that we use, unless we index arrays of them.
 */
#ifndef IMPORT_LITERT_LITERT_H
#define IMPORT_LITERT_LITERT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum litert_status {
	LITERT_OK,
	LITERT_ERROR,
};

#define LITERT_NO_TENSOR (-1)
#define LITERT_READ_ONLY 1 /* the allocation type of constants */
#define LITERT_PREPARED 5 /* that of tensors which are computed, and read, while preparing */
#define LITERT_ALLOW_DYNAMIC_TENSORS 1 /* a delegate's flag: it sizes its outputs itself */

enum litert_quant_kind {
	LITERT_QUANT_NONE,
	LITERT_QUANT_AFFINE,
	LITERT_QUANT_BLOCKWISE,
};

struct litert_ints {
	int count;
	int values[];
};

struct litert_floats {
	int count;
	float values[];
};

/* Members of the structs that hold options. */
struct litert_list {
	int values[8];
	uint32_t count;
};

#define LITERT_AXES 8

/* What follows it need not be aligned as it is. */
struct litert_long_list {
	int64_t values[LITERT_AXES];
	uint32_t count;
} __attribute__((packed));

struct litert_bytes {
	const void *data;
	uint32_t count;
};

struct litert_floats_option {
	int32_t count;
	const float *values;
};

struct litert_composite {
	const char *name; /* in the model's file */
	int32_t subgraph;
};

/* The C++ object that holds the model's file. */
struct litert_allocation {
	const struct {
		void *destructors[2];
		const void *(*base)(const struct litert_allocation *allocation);
		size_t (*bytes)(const struct litert_allocation *allocation);
	} * methods;
};

struct litert_affine {
	const struct litert_floats *scales;
	const struct litert_ints *zero_points;
	int32_t axis;
};

struct litert_blockwise {
	int32_t scales, zero_points; /* numbers of tensors */
	int32_t length;
};

struct litert_level {
	int format; /* 0 if dense */
	int dense_size;
	const struct litert_ints *segments, *indices;
};

struct litert_sparsity {
	const struct litert_ints *order, *block_map;
	const struct litert_level *levels;
	int level_count;
};

struct litert_tensor {
	int type;
	void *data;
	const struct litert_ints *dims;
	float scale;
	int32_t zero_point;
	int allocation_type;
	size_t bytes;
	const struct litert_allocation *allocation; /* of a constant; may be NULL */
	const char *name;
	const void *delegate;
	int buffer_handle;
	bool is_stale;
	bool is_variable;
	struct {
		enum litert_quant_kind kind;
		union {
			const struct litert_affine *affine;
			const struct litert_blockwise *blockwise;
		};
	} quant;
	const struct litert_sparsity *sparsity;
	/* As dims, with -1 where open; NULL or empty if none is. */
	const struct litert_ints *signature;
};

struct litert_node {
	const struct litert_ints *inputs;
	const struct litert_ints *outputs;
	const struct litert_ints *intermediates;
	const struct litert_ints *temporaries;
	void *user;
	const void *builtin_options;
	const void *custom_options;
	int custom_options_bytes;
};

struct litert_context;

struct litert_delegate {
	void *user;
	enum litert_status (*prepare)(struct litert_context *context,
				      struct litert_delegate *delegate);
	void *buffer_handle_functions[3];
	int64_t flags;
	void *spare[16]; /* zero, for the members that have been added since or will be */
};

/* Neighbouring nodes that one kernel stands for. */
struct litert_partition {
	struct litert_delegate *delegate;
	const struct litert_ints *nodes;
	const struct litert_ints *inputs;
	const struct litert_ints *outputs;
};

/*
 * It is passed by value and keeps growing. Both x86-64 and AArch64 pass it in memory and the other
 * arguments in registers, so a callee that expects a shorter one reads the front of ours.
 */
struct litert_registration {
	void *(*init)(struct litert_context *context, const char *partition, size_t bytes);
	void (*free)(struct litert_context *context, void *user);
	enum litert_status (*prepare)(struct litert_context *context, struct litert_node *node);
	enum litert_status (*invoke)(struct litert_context *context, struct litert_node *node);
	void *profiling_string;
	int32_t code;
	const char *custom_name;
	int version;
	void *spare[24];
};

/* The functions about nodes may be called only while the delegate is being applied. */
struct litert_context {
	size_t tensor_count;
	enum litert_status (*get_execution_plan)(struct litert_context *context,
						 const struct litert_ints **nodes);
	struct litert_tensor *tensors; /* moves when a kernel adds some */
	void *subgraph;
	/* It takes the dims, and gives them to free(). */
	enum litert_status (*resize_tensor)(struct litert_context *context,
					    struct litert_tensor *tensor, struct litert_ints *dims);
	void (*report_error)(struct litert_context *context, const char *format, ...);
	void *add_tensors;
	enum litert_status (*get_node)(struct litert_context *context, int index,
				       const struct litert_node **node,
				       const struct litert_registration **registration);
	enum litert_status (*replace_nodes)(struct litert_context *context,
					    struct litert_registration registration,
					    const struct litert_ints *nodes,
					    struct litert_delegate *delegate);
	int threads; /* -1 if the application has not said */
	void *external_context_functions[2];
	bool allow_fp16;
	void *profiler;
	void *micro_functions[5];
	/* The answer lasts until the next call. */
	enum litert_status (*preview_partitions)(struct litert_context *context,
						 const struct litert_ints *nodes,
						 const struct litert_partition **partitions,
						 int *count);
	void *getters[3];
	/* Between the two, the other subgraph's functions about nodes may be called. */
	enum litert_status (*acquire_subgraph)(struct litert_context *context, int subgraph,
					       struct litert_context **acquired);
	enum litert_status (*release_subgraph)(struct litert_context *context, int subgraph);
};

#endif
