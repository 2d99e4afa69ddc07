/* SPDX-License-Identifier: MIT */
/* Convolutions that run band by band, so that what lies between them stays in the cache. */
#ifndef BACKENDS_CPU_CONV_CHAIN_H
#define BACKENDS_CPU_CONV_CHAIN_H

/*
 * A chain is up to three stages: a convolution, a depthwise convolution and a 1x1 convolution.
 * Each stage reads from a window: the input rows that it needs now, padded and in its kernel's
 * operand. To make a band of rows it slides its window down and has the stage before it, or the
 * input tensor, fill what is new. A dense layer is a 1x1 convolution.
 */
#include "backends/cpu/epilogue.h"
#include "backends/cpu/grid.h"
#include "lower/product.h"

#define CHAIN_STAGES 3

extern const struct cpu_layer conv_layer;

struct stage {
	/* From the product, and the nodes after it. */
	struct product product;
	struct window window; /* the product's, or one that is the same in memory */
	const struct conv_kernel *kernel;
	bool rounds_input; /* from floats, for an int16 kernel */
	struct conv_shape shape; /* of one group */
	uint64_t pixel_cycles; /* likewise */
	struct conv_request request; /* that the kernel was chosen for */
	struct epilogue epilogues[MAX_EPILOGUES];
	uint32_t epilogue_count;

	/* From the weights. */
	struct conv_filter filter; /* without the weights */
	struct conv_layer layer; /* of the first group */
	size_t group_bytes; /* packed */
	pointwise_fn rescale_kernel; /* if the kernel writes sums */
	struct rescale_params rescale;

	/* From the chain's geometry. Offsets are into a worker's scratch memory. */
	size_t max_rows; /* that it makes at once */
	bool in_place; /* it has no window and reads the tensor itself */
	const int32_t *inside_columns; /* if despite padding: by column, the taps inside */
	struct layout in;
	size_t window_rows, window_offset;
	uint8_t padding; /* every byte of a padding pixel */
	pointwise_fn convert; /* into the window; NULL if the stage before writes it directly */
	union {
		struct byte_source source;
		float inverse_step; /* if it rounds its input */
	};
	size_t unconverted_offset; /* where the stage before writes instead */
	const struct repeat_params *repeat; /* for a depth multiplier, in a first stage */
	size_t unrepeated_offset;
	struct layout out;
	struct layout written; /* by the kernel: out, or that of the sums */
	size_t sums_offset;
	const uint32_t *in_offsets, *out_offsets;
	bool kernel_adds, kernel_leaks; /* it applies the first epilogues: an ADD, then a PRELU */
};

/* A task is one band of one share of the channels of one image. */
struct chain {
	struct stage stages[CHAIN_STAGES];
	uint32_t stage_count;
	uint32_t node_count;
	const struct tensor *output;
	const struct pointwise_kernels *pointwise;
	const char *name;
	size_t survey_tasks; /* that find an image's range, if it is rounded */

	struct grid grid;
	bool has_all_scratch; /* of its workload */
	bool is_one_pixel; /* in and out, of one kernel call and nothing more */
	size_t kernel_scratch_offset, worker_bytes;
};

/* At the start of a worker's scratch memory: what its windows hold. */
struct cursor {
	size_t image, first_channel;
	struct {
		int64_t top, end; /* input rows; those outside the image are padding */
	} held[CHAIN_STAGES];
};

static inline int64_t axis_extent(const struct window_axis *axis, int64_t outputs)
{
	return (outputs - 1) * axis->stride + (int64_t)(axis->size - 1) * axis->dilation + 1;
}

/* The pixels in a row of the window. */
static inline int64_t padded_width(const struct window *window)
{
	int64_t read = axis_extent(&window->x, window->x.out);
	int64_t written = (int64_t)window->x.pad + window->x.in;

	return read > written ? read : written;
}

/* A depthwise layer's window repeats each channel as often as its multiplier says. */
static inline size_t window_channels(const struct stage *stage)
{
	return (size_t)(stage->product.is_depthwise ? stage->window.out_channels :
						      stage->window.in_channels);
}

/* Floats take the place of their sums, and narrower results do not. */
static inline bool stage_keeps_sums_apart(const struct stage *stage)
{
	return stage->layer.writes_sums && !stage->rounds_input;
}

static inline size_t stage_weight_bytes(const struct stage *stage)
{
	return stage->product.groups * stage->shape.channels * stage->shape.segments *
	       stage->shape.depth * operand_size(stage->kernel->operand);
}

static inline uint64_t stage_cycles(const struct stage *stage)
{
	const struct window *window = &stage->window;

	return stage->pixel_cycles * stage->product.groups * (uint64_t)window->batches *
	       (uint64_t)window->y.out * (uint64_t)window->x.out;
}

static inline size_t window_input_elements(const struct window *window)
{
	return (size_t)window->batches * (size_t)window->y.in * (size_t)window->x.in *
	       (size_t)window->in_channels;
}

/* Its window has only the channels of the worker's share. */
static inline bool has_narrow_window(const struct chain *chain, const struct stage *stage)
{
	return stage->product.is_depthwise && chain->grid.shares > 1;
}

static inline size_t chain_scratch_bytes(const struct chain *chain)
{
	return chain->grid.workers * chain->worker_bytes;
}

/* stage.c: a product's kernel. These set the error message if it has none. */
bool stage_describe(const struct cpu *cpu, const struct product *product, struct stage *stage);
/* For a convolution or dense layer with constant weights, which is described only once. */
bool stage_of_node(const struct cpu *cpu, const struct node *node, struct stage *stage);
enum operand tensor_operand(const struct tensor *tensor);

/* pack.c: its weights, if they are constant. extra_flip is as for byte_coding_of(). */
int stage_pack(const struct cpu *cpu, struct stage *stage, uint8_t extra_flip);
/* Gives a stage of one group this run's weights, which take group_bytes at packed. */
void stage_repack(struct stage *stage, const void *weights, bool is_by_depth, void *packed);
bool stage_is_packed(const struct cpu *cpu, const struct stage *stage,
		     const struct conv_kernel *kernel);

/* fuse.c: which of these nodes, from the first on, form a chain. */
void chain_gather(const struct cpu *cpu, struct node *const *nodes, uint32_t count,
		  struct chain *chain);

/* divide.c: its tasks, about how many cycles they take the threads, and what those read first. */
void chain_divide(const struct cpu *cpu, struct chain *chain);
uint64_t chain_estimate(const struct cpu *cpu, const struct chain *chain);
void chain_list_reads(const struct chain *chain, uint32_t worker, struct prefetch_list *list);

/* tile.c: the scratch memory of packed and divided stages. */
int chain_lay_out(const struct cpu *cpu, struct chain *chain);

/* layer.c: all of the above, for a chain of one product that stage_describe() accepts. */
int chain_create(const struct cpu *cpu, const struct product *product, struct chain *chain);

/* run.c: of the run's tensors, it reads only the epilogues' other operands. */
int chain_run(const struct cpu *cpu, const struct chain *chain, const void *in, void *out,
	      const struct run *run);

/* round.c: chain_run() for a first stage that rounds. Its window is of one image. */
int chain_run_rounded(const struct cpu *cpu, const struct chain *chain, const float *in, float *out,
		      const struct run *run);
size_t chain_survey_tasks(const struct cpu *cpu, const struct chain *chain);

#endif
