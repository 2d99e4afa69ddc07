// SPDX-License-Identifier: MIT
/* The cpu back end's layers that move data, against ref. */
#include "graph/graph.h"
#include "kernels/macros.h"
#include "support/sweep.h"

#define ANY_TYPE \
	random_pick(NPU_TYPE_FLOAT32, NPU_TYPE_UINT8, NPU_TYPE_INT8, NPU_TYPE_INT16, NPU_TYPE_INT64)
#define REAL_TYPE random_pick(NPU_TYPE_FLOAT32, NPU_TYPE_UINT8, NPU_TYPE_INT8, NPU_TYPE_INT16)

/* Sides around the vectors' widths, with up to that many elements in all. */
static struct npu_shape random_shape(int32_t min_rank, size_t most)
{
	struct npu_shape shape;

	do {
		shape.rank = random_int(min_rank, random_pick(3, 6));
		for (uint32_t i = 0; i < shape.rank; i++)
			shape.dims[i] = random_int(1, random_pick(3, 4, 9, 20, 70, 600));
	} while (shape_span(&shape, 0, shape.rank) > most);
	return shape;
}

static void check_transpose(enum npu_type type, struct npu_shape shape, const int32_t *order)
{
	struct npu_tensor_info info = random_tensor(type, shape, 1);
	struct net *net = net_create();
	int x = net_input(net, info), list = net_ints(net, (struct int_list){ order, shape.rank });

	net_sweep(net, net_op(net, "TRANSPOSE", LIST(x, list), info, NULL), "transpose");
}

/* If only axes of one element move, the planner makes a view of it. */
static bool moves_elements(const struct npu_shape *shape, const int32_t *order)
{
	int32_t last = -1;

	for (uint32_t i = 0; i < shape->rank; i++) {
		if (shape->dims[order[i]] == 1)
			continue;
		if (order[i] < last)
			return true;
		last = order[i];
	}
	return false;
}

static void any_permutation(void **state)
{
	for (int round = 0; round < 300; round++) {
		struct npu_shape shape = random_shape(2, 100000);
		int32_t order[NPU_MAX_RANK] = { 0 };

		for (int32_t i = 1; i < (int32_t)shape.rank; i++) {
			int32_t other = random_int(0, i);

			order[i] = order[other];
			order[other] = i;
		}
		if (moves_elements(&shape, order))
			check_transpose(ANY_TYPE, shape, order);
	}
}

static void pixels_of_three_channels(void **state)
{
	for (int round = 0; round < 30; round++)
		check_transpose(ANY_TYPE,
				SHAPE(random_int(1, 2), random_int(2, 200), random_int(2, 100), 3),
				(const int32_t[]){ 0, 2, 1, 3 });
}

static void planes_and_pixels(void **state)
{
	for (int32_t channels = 2; channels < 18; channels++) {
		for (int round = 0; round < 4; round++) {
			int32_t pixels = random_int(16, random_pick(100, 9000));

			check_transpose(ANY_TYPE, SHAPE(2, channels, pixels), INTS(0, 2, 1));
			check_transpose(ANY_TYPE, SHAPE(2, pixels, channels), INTS(0, 2, 1));
		}
	}
	check_transpose(NPU_TYPE_UINT8, SHAPE(1, 3, 224, 224), INTS(0, 2, 3, 1));
	check_transpose(NPU_TYPE_FLOAT32, SHAPE(1, 224, 224, 3), INTS(0, 3, 1, 2));
	/* Large enough to be staged: ragged pieces, short output rows, and runs as elements. */
	check_transpose(NPU_TYPE_INT64, SHAPE(711, 745), INTS(1, 0));
	check_transpose(NPU_TYPE_INT64, SHAPE(2, 11, 24001), INTS(0, 2, 1));
	check_transpose(NPU_TYPE_INT64, SHAPE(301, 59, 30), INTS(1, 0, 2));
}

static void pads(void **state)
{
	for (int round = 0; round < 250; round++) {
		struct npu_tensor_info info = random_tensor(ANY_TYPE, random_shape(1, 30000), 1),
				       value = info;
		int32_t rank = (int32_t)info.shape.rank, amounts[2 * NPU_MAX_RANK] = { 0 };
		struct net *net = net_create();
		int x = net_input(net, info), list;

		for (int i = random_int(1, 4); i; i--)
			amounts[random_int(0, 2 * rank - 1)] = random_int(1, random_pick(2, 2, 9));
		list = net_constant(net, TENSOR(INT32, rank, 2), amounts);
		value.shape = SHAPE(1);
		if (round % 2)
			net_sweep(net, net_op(net, "PAD", LIST(x, list), info, NULL), "pad");
		else
			net_sweep(net,
				  net_op(net, "PADV2", LIST(x, list, net_input(net, value)), info,
					 NULL),
				  "pad");
	}
}

static void joins(void **state)
{
	for (int round = 0; round < 150; round++) {
		struct npu_tensor_info info = random_tensor(ANY_TYPE, random_shape(1, 30000), 1);
		int32_t axis = random_int(0, (int32_t)info.shape.rank - 1), inputs[4];
		struct int_list list = { inputs, random_int(2, 4) };
		struct net *net = net_create();
		bool packs = round % 4 == 0;

		for (size_t i = 0; i < list.count; i++) {
			inputs[i] = net_input(net, info);
			if (!packs)
				info.shape.dims[axis] = random_int(0, info.shape.dims[axis] + 2);
		}
		net_sweep(net,
			  net_op(net, packs ? "PACK" : "CONCATENATION", list, info,
				 PARAMS({ "axis", axis })),
			  "copy");
	}
}

/* mode is 0 for neither flag, 1 for align_corners and 2 for half_pixel_centers. */
static int add_resize(struct net *net, const char *name, struct npu_tensor_info info, int mode,
		      int32_t height, int32_t width)
{
	int x = net_input(net, info), size = net_ints(net, LIST(height, width));

	return net_op(net, name, LIST(x, size), info,
		      PARAMS({ "align_corners", mode == 1 }, { "half_pixel_centers", mode == 2 }));
}

static struct npu_tensor_info random_image(enum npu_type type)
{
	return random_tensor(type,
			     SHAPE(random_int(1, 2), random_int(1, 9), random_int(1, 12),
				   random_int(1, random_pick(4, 40))),
			     1);
}

static void resizes(void **state)
{
	for (int round = 0; round < 200; round++) {
		const char *name = round % 4 ? "RESIZE_BILINEAR" : "RESIZE_NEAREST_NEIGHBOR";
		struct net *net = net_create();
		int y = add_resize(net, name, random_image(REAL_TYPE), round % 3, random_int(1, 40),
				   random_int(1, 40));

		net_sweep(net, y, "");
	}
}

/* Factors of up to 16 take the path in 16 bits. */
static void resizes_into_searches(void **state)
{
	for (int round = 0; round < 200; round++) {
		struct npu_tensor_info info = random_image(
			round % 4 ? random_pick(NPU_TYPE_UINT8, NPU_TYPE_INT8) : REAL_TYPE);
		int32_t mode = round % 3, inset = mode == 1;
		int32_t height = (info.shape.dims[1] - inset) * random_pick(1, 2, 3, 4, 16) + inset;
		int32_t width =
			(info.shape.dims[2] - inset) * random_pick(2, 4, 5, 8, 16, 64) + inset;
		struct net *net = net_create();
		int y = add_resize(net, "RESIZE_BILINEAR", info, mode, MIN(height, 80), width);

		y = net_op(net, round % 7 ? "ARG_MAX" : "ARG_MIN", LIST(y, net_ints(net, LIST(3))),
			   random_int(0, 1) ? TENSOR(INT32) : TENSOR(INT64), NULL);
		net_sweep(net, y, "resize_arg_search");
	}
}

static void searches(void **state)
{
	for (int round = 0; round < 200; round++) {
		struct npu_shape shape =
			round < 8 ? SHAPE(2, 65530 + round) : random_shape(1, 50000);
		int32_t axis = round % 2 || round < 8 ? -1 : random_int(0, (int32_t)shape.rank - 1);
		struct net *net = net_create();
		int x = net_input(net, random_tensor(REAL_TYPE, shape, 1));

		x = net_op(net, random_int(0, 1) ? "ARG_MAX" : "ARG_MIN",
			   LIST(x, net_ints(net, LIST(axis))),
			   random_int(0, 1) ? TENSOR(INT32) : TENSOR(INT64), NULL);
		net_sweep(net, x, "arg_search");
	}
}

static void slices_and_updates(void **state)
{
	for (int round = 0; round < 120; round++) {
		const struct npu_shape shape =
			SHAPE(random_int(1, 5), random_int(1, 9), random_int(2, 70));
		const struct npu_tensor_info info = random_tensor(ANY_TYPE, shape, 1);
		struct npu_tensor_info part = info;
		struct net *net = net_create();
		int32_t begin[3], *size = part.shape.dims;
		int x = net_input(net, info);

		for (size_t i = 0; i < 3; i++) {
			size[i] = random_pick(1, shape.dims[i], random_int(1, shape.dims[i]));
			begin[i] = random_int(0, shape.dims[i] - size[i]);
		}
		if (round % 2)
			x = net_op(net, "SLICE",
				   LIST(x, net_ints(net, (struct int_list){ begin, 3 }),
					net_ints(net, (struct int_list){ size, 3 })),
				   info, NULL);
		else if (round % 4)
			x = net_op(net, "DYNAMIC_UPDATE_SLICE",
				   LIST(x, net_input(net, part),
					net_ints(net, (struct int_list){ begin, 3 })),
				   info, NULL);
		else
			x = net_op(net, "DYNAMIC_UPDATE_SLICE",
				   LIST(x, net_input(net, part), net_input(net, TENSOR(INT64, 3))),
				   info, NULL);
		net_sweep(net, x, "copy_runs");
	}
}

static void splits(void **state)
{
	for (int round = 0; round < cases(80); round++) {
		struct npu_tensor_info info = random_tensor(ANY_TYPE, random_shape(1, 60000), 1);
		const int32_t axis = random_int(0, (int32_t)info.shape.rank - 1);
		const int32_t length = info.shape.dims[axis];
		const bool unpacks = round % 2 && length > 1 && length <= 20;
		struct net *net = net_create();
		int32_t outputs[20];
		const struct int_list list = { outputs, unpacks ? length : 2 };
		const int x = net_input(net, info);

		if (length < 2) {
			net_destroy(net);
			continue;
		}
		info.shape = SHAPE();
		for (size_t i = 0; i < list.count; i++)
			outputs[i] = net_tensor(net, info);
		if (unpacks)
			assert_ok(
				net_try_op(net, "UNPACK", LIST(x), list, PARAMS({ "axis", axis })));
		else
			assert_ok(net_try_op(
				net, "SPLIT_V",
				LIST(x, net_ints(net, LIST(random_int(1, length - 1), -1)),
				     net_ints(net, LIST(axis))),
				list, NULL));
		for (size_t i = 0; i < list.count; i++)
			net_output(net, outputs[i]);
		net_sweep_outputs(net, "copy");
	}
}

static void strided_slices(void **state)
{
	for (int round = 0; round < cases(150); round++) {
		const struct npu_tensor_info info =
			random_tensor(ANY_TYPE, random_shape(1, 90000), 1);
		struct net *net = net_create();
		int32_t steps[NPU_MAX_RANK];
		const int x = net_input(net, info);
		int list;

		for (uint32_t i = 0; i < info.shape.rank; i++)
			steps[i] = random_pick(1, 1, -1, 2, 2, -3);
		list = net_ints(net, (struct int_list){ steps, info.shape.rank });
		net_sweep(net,
			  net_op(net, "STRIDED_SLICE", LIST(x, list, list, list), info,
				 PARAMS({ "begin_mask", 255 }, { "end_mask", 255 })),
			  "copy_runs");
	}
}

static void repeats(void **state)
{
	for (int round = 0; round < cases(90); round++) {
		const struct npu_shape shape = random_shape(1, round % 3 ? 60000 : 2000);
		struct npu_tensor_info info = random_tensor(ANY_TYPE, shape, 1);
		struct net *net = net_create();
		int32_t values[NPU_MAX_RANK];
		int x, list;

		for (uint32_t i = 0; i < shape.rank; i++) {
			values[i] = round % 3 ? shape.dims[i] : random_int(1 + !i, 3);
			if (round % 3)
				info.shape.dims[i] = random_pick(1, shape.dims[i]);
		}
		if (round % 3 == 2)
			info.shape = SHAPE();
		x = net_input(net, info);
		list = net_ints(net, (struct int_list){ values, shape.rank });
		if (round % 3 == 2)
			x = net_op(net, "FILL", LIST(list, x), info, NULL);
		else
			x = net_op(net, round % 3 ? "BROADCAST_TO" : "TILE", LIST(x, list), info,
				   NULL);
		net_sweep(net, x, "copy");
	}
}

static void depth_and_space(void **state)
{
	for (int round = 0; round < cases(60); round++) {
		const int32_t block = random_int(2, 3), side = round % 2 ? 1 : block;
		const struct npu_tensor_info info = random_tensor(
			ANY_TYPE,
			SHAPE(random_int(1, 2), side * random_int(1, 9), side * random_int(2, 70),
			      random_pick(1, 1, 2, 3, 17) * (round % 2 ? block * block : 1)),
			1);
		struct net *net = net_create();

		net_sweep(net,
			  net_op(net, round % 2 ? "DEPTH_TO_SPACE" : "SPACE_TO_DEPTH",
				 LIST(net_input(net, info)), info, PARAMS({ "block_size", block })),
			  "copy_runs");
	}
}

static int broadcast_input(struct net *net, enum npu_type type, struct npu_shape shape)
{
	for (uint32_t i = 0; i < shape.rank; i++)
		shape.dims[i] = random_pick(1, shape.dims[i], shape.dims[i]);
	return net_input(net, NPU_INIT(npu_tensor_info, .type = type, .shape = shape));
}

static void choices(void **state)
{
	for (int round = 0; round < 120; round++) {
		const struct npu_shape shape = random_shape(1, 30000);
		const enum npu_type type = random_pick(NPU_TYPE_FLOAT32, NPU_TYPE_INT32);
		struct net *net = net_create();
		int x = broadcast_input(net, NPU_TYPE_BOOL, shape);

		if (round % 2)
			x = net_op(net, round % 4 == 1 ? "SELECT" : "SELECT_V2",
				   LIST(x, broadcast_input(net, type, shape),
					broadcast_input(net, type, shape)),
				   NPU_INIT(npu_tensor_info, .type = type), NULL);
		else
			x = net_op(net, round % 4 ? "LOGICAL_AND" : "LOGICAL_OR",
				   LIST(x, broadcast_input(net, NPU_TYPE_BOOL, shape)),
				   TENSOR(BOOL), NULL);
		net_sweep(net, x, "select");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_permutation),
		cmocka_unit_test(pixels_of_three_channels),
		cmocka_unit_test(planes_and_pixels),
		cmocka_unit_test(pads),
		cmocka_unit_test(joins),
		cmocka_unit_test(resizes),
		cmocka_unit_test(resizes_into_searches),
		cmocka_unit_test(searches),
		cmocka_unit_test(slices_and_updates),
		cmocka_unit_test(splits),
		cmocka_unit_test(strided_slices),
		cmocka_unit_test(repeats),
		cmocka_unit_test(depth_and_space),
		cmocka_unit_test(choices),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
