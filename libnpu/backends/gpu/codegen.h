/* SPDX-License-Identifier: MIT */
/*
 * Generates a launch: its operands, its constants, and the definitions that go before the kernel's
 * text. The first failure sticks, and codegen_end() reports it.
 */
#ifndef BACKENDS_GPU_CODEGEN_H
#define BACKENDS_GPU_CODEGEN_H

#include "backends/gpu/gpu.h"
#include "kernels/macros.h"
#include "kernels/opencl/sources.h"
#include "kernels/ref/view.h"

#define ITEMS_IN_GROUP 128
/* The most that a work-item moves in one access. */
#define CHUNK_BYTES 16
/* Every device has that much. */
#define LEAST_LOCAL_BYTES 32768
/* With the operands, they fit the 1,024 bytes of arguments that every device takes. */
#define MAX_NUMBERS 224

/* A float tensor's elements may be followed by the same as bfloat16, for readers that round. */
enum rounded_copy {
	ROUNDED_COPY_NONE,
	ROUNDED_COPY_WANTED,
	ROUNDED_COPY_MADE,
};

/* Where the translation of a workload has got to. */
struct lowering {
	struct gpu_workload *work;
	const struct gpu_traits *traits;
	struct arena *scratch;
	struct node *const *next, *const *end; /* the nodes that are still to come */
	const struct node *pad; /* a PAD that the present node applies as it reads; or NULL */
	const struct tensor **homes; /* by id: whose memory a view shares */
	enum npu_type *short_types; /* by id: how a float tensor is stored, if in 16 bits; else 0 */
	enum rounded_copy *rounded_copies; /* by id */
	const struct workload *workload;
	uint32_t next_id; /* for lowering_add_tensor() */
	bool has_open_shapes;
	bool has_sequences; /* it has attention, so its lengths are likely to change */
	const bool *are_features; /* by id: it follows from embeddings or products */
	bool keeps_links_apart; /* since which of them are small would follow from a length */
	struct tuning *tuning; /* of the present launch */
};

/* Writes a constant into zeroed memory. The arena is for what it needs meanwhile. */
typedef int (*constant_fill_fn)(const void *params, struct arena *arena, void *to);

struct constant {
	const struct tensor *source; /* pinned while it is filled; may be NULL */
	size_t bytes;
	constant_fill_fn fill; /* NULL to copy params */
	const void *params; /* lives as long as the lowering */
	size_t offset;
	struct constant *next;
};

struct codegen {
	struct lowering *lowering;
	struct launch launch;
	uint32_t lanes;
	const char *head, *parameters, *arguments;
	int32_t numbers[MAX_NUMBERS];
	struct constant *constants;
	struct weight_key key; /* all that they are made of */
	bool has_weights;
	bool is_leg;
	bool has_shaped_constants; /* so the places of later ones are lengths */
	size_t constant_bytes;
	int err;
};

struct setting {
	const char *name;
	int64_t value; /* its low 32 bits */
};

#define SETTINGS(...) ((const struct setting[]){ __VA_ARGS__, {} })

/* Of an element as it is stored. */
const char *opencl_type_name(enum npu_type type);

void codegen_start(struct codegen *codegen, struct lowering *lowering, const struct node *node,
		   const char *kernel, uint32_t lanes);

/* Text that lives as long as the lowering; empty if there is no memory. */
const char *codegen_text(struct codegen *codegen, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Zeroed room that lives as long as the lowering; NULL, and the launch fails, if there is none. */
void *codegen_room(struct codegen *codegen, size_t count, size_t element_bytes);

/* What the node's operator prepares for the reference; NULL, and the launch fails, if it cannot. */
const void *codegen_prepared(struct codegen *codegen, const struct node *node);

/* Switches are always compiled in, so that the preprocessor and array sizes can use them. */
void codegen_switches(struct codegen *codegen, const struct setting *settings);
/* Numbers are compiled in only on a device that specialises. */
void codegen_numbers(struct codegen *codegen, const struct setting *settings);
/* Lengths are numbers that follow from the inputs' shapes. With sequences they are arguments. */
void codegen_lengths(struct codegen *codegen, const struct setting *settings);
/* Variables are always arguments, so that layers which differ only in them share a kernel. */
void codegen_variables(struct codegen *codegen, const struct setting *settings);
void codegen_define(struct codegen *codegen, const char *name, const char *text);

/* Expressions for a number, and for the element of a view that comes at place "at" in C order. */
const char *codegen_int(struct codegen *codegen, int64_t value);
const char *codegen_length(struct codegen *codegen, int64_t value);
const char *codegen_float(struct codegen *codegen, float value);
const char *codegen_index(struct codegen *codegen, const struct view *view);

void codegen_read(struct codegen *codegen, const char *name, const struct tensor *tensor);
void codegen_write(struct codegen *codegen, const char *name, const struct tensor *tensor);
/* Has finish() write that copy of "out", which is the launch's last operand so far. */
void codegen_write_rounded(struct codegen *codegen, const struct tensor *out);
void codegen_read_rounded(struct codegen *codegen, const char *name, const struct tensor *tensor);
/* The workload's report, as "report". Gives the first of so many words for the launch. */
size_t codegen_report(struct codegen *codegen, size_t words);
/* The same words, for a launch that is still to come. */
size_t report_reserve(struct gpu_workload *work, size_t words);
/* A constant array of scalars, or of vectors such as "int4". */
void codegen_array(struct codegen *codegen, const char *name, enum npu_type type, const void *data,
		   size_t count);
void codegen_vectors(struct codegen *codegen, const char *name, const char *type, const void *data,
		     size_t bytes);
/*
 * The same, made from the model's weights, and only if no plan has uploaded this launch's constants
 * yet. The caller adds all that fill() depends on to the key.
 */
void codegen_weights(struct codegen *codegen, const char *name, const char *type,
		     struct constant constant);
/* A copy that lives as long as the lowering; NULL, and the launch fails, if there is no room. */
void *codegen_copy(struct codegen *codegen, const void *data, size_t bytes);
/* For an array given as vectors: declares NAME_pack, of that many elements. */
void codegen_pack(struct codegen *codegen, const char *name, enum npu_type type, uint32_t lanes);

/* How far to unroll a loop of that many turns. */
uint32_t codegen_unrolling(const struct codegen *codegen, size_t turns, uint32_t most);

/* These add the launch to the workload. The texts end with NULL. */
#define TEXTS(...) ((const char *const[]){ __VA_ARGS__, NULL })
int codegen_end(struct codegen *codegen, const char *const *texts, size_t groups,
		size_t group_size);
/* For a kernel with a work-item for each LANES of so many elements. */
int codegen_end_items(struct codegen *codegen, const char *const *texts, size_t elements);
/* The same for one that has no barrier or local memory, and so may become a link of a chain. */
int codegen_end_link(struct codegen *codegen, const char *const *texts, size_t elements);
/* For a kernel that is written as turn.cl says, and so may become a leg of a relay. */
int codegen_end_leg(struct codegen *codegen, const char *const *texts, size_t groups,
		    size_t group_size);

/* For team.cl. The members of a team read neighbouring elements, or else the teams do. */
struct team {
	uint32_t size;
	bool reads_along;
};

/* For a kernel with a team for each of so many results. */
int codegen_end_teams(struct codegen *codegen, const char *const *texts, size_t results,
		      struct team team);

/* What goes before the text of every kernel on such a device. */
const char *instructions_of(const struct gpu_traits *traits);

/* The tensor whose memory this one has. */
static inline const struct tensor *home_of(const struct lowering *lowering,
					   const struct tensor *tensor)
{
	return lowering->homes[tensor->id] ?: tensor;
}

static inline bool may_halve(const struct lowering *lowering)
{
	return lowering->work->gpu->config->options->flags & NPU_PLAN_FP16;
}

static inline enum npu_type stored_type(const struct lowering *lowering,
					const struct tensor *tensor)
{
	return lowering->short_types[tensor->id] ?: tensor->type;
}

static inline int32_t float_bits(float value)
{
	union {
		float real;
		int32_t bits;
	} both = { value };

	return both.bits;
}

/* How many neighbouring elements of the view can always be moved in one aligned access. */
uint32_t lanes_within(const struct view *view, uint32_t most);

/* The largest power of two, up to most, that divides the count. */
static inline uint32_t power_dividing(size_t count, uint32_t most)
{
	return (uint32_t)((count | most) & -(count | most));
}

/* The least power of two that reaches the count, or most. */
static inline uint32_t power_reaching(size_t count, uint32_t most)
{
	uint32_t power = 1;

	while (power < count && power < most)
		power *= 2;
	return power;
}

static inline uint32_t usual_lanes(size_t count)
{
	return count % 4 ? 1 : 4;
}

#endif
