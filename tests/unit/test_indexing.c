// SPDX-License-Identifier: MIT
/* Gathers and scatters: the forms that TFLite lacks, bad indices and bad parameters. */
#include <errno.h>

#include "support/single.h"

#define FLOATS(...) ((const float[]){ __VA_ARGS__ })
#define LONGS(...) ((const int64_t[]){ __VA_ARGS__ })
#define AXES(id, ...)                                                                 \
	{                                                                             \
		id, 0, INTS(__VA_ARGS__), sizeof(INTS(__VA_ARGS__)) / sizeof(int32_t) \
	}
#define EXPECT(single, input, ...) \
	single_expect(single, input, FLOATS(__VA_ARGS__), sizeof(FLOATS(__VA_ARGS__)))

static const float table[] = { 1, 2, 3, 4, 5, 6 };

static void expect_refusal(const struct single *single, const char *text)
{
	struct net *net;

	assert_refused(single_try_plan(single, "cpu", &net), -EINVAL, text);
	net_destroy(net);
}

static void expect_failed_run(const struct single *single, const char *text)
{
	struct net *net;

	assert_ok(single_try_plan(single, "cpu", &net));
	assert_refused(npu_runner_run(net->runner), -EINVAL, text);
	net_destroy(net);
}

static void negative_indices_count_from_the_end_on_request(void **state)
{
	struct single gather = { "GATHER",
				 { { F32(2, 3) }, { I64(2), .data = LONGS(-1, -3) } },
				 { F32() },
				 { { "negative_indices", 1 }, { "axis", 1 } } };
	struct single nd = { "GATHER_ND",
			     { { F32(2, 3) }, { I64(2, 1), .data = LONGS(-1, 1) } },
			     { F32() },
			     { { "negative_indices", 1 }, { "batch_dims", 1 } } };
	const struct single one_hot = { "ONE_HOT",
					{ { I64(3) },
					  { I32(1), .data = INTS(2) },
					  { F32(1), .data = FLOATS(7) },
					  { F32(1), .data = FLOATS(1) } },
					{ F32() },
					{ { "negative_indices", 1 }, { "axis", -1 } } };

	EXPECT(&gather, table, 3, 1, 6, 4);
	EXPECT(&nd, table, 3, 5);
	EXPECT(&one_hot, LONGS(-1, -3, 0), 1, 7, 1, 1, 7, 1);
	gather.in[1].data = LONGS(0, -4);
	expect_failed_run(&gather, "index -4, element 1");
	nd.params[0].value = 0;
	expect_failed_run(&nd, "index -1");
	nd.params[1].value = 2;
	expect_refusal(&nd, "batch_dims is 2");
}

static void elements_are_gathered_along_an_axis(void **state)
{
	struct single gather = { "GATHER_ELEMENTS",
				 { { F32(2, 3) }, { I32(2, 2), .data = INTS(1, -2, 0, 1) } },
				 { F32() } };

	EXPECT(&gather, table, 4, 2, 1, 5);
	gather.params[0] = (struct npu_param){ "axis", -1 };
	EXPECT(&gather, table, 2, 2, 4, 5);
	gather.in[1].data = INTS(0, 0, 3, 0);
	expect_failed_run(&gather, "index 3, element 2");
	gather.in[1] = (struct single_tensor){ I32(4, 1), .data = INTS(0, 0, 0, 0) };
	expect_refusal(&gather, "longer than");
}

static void scatters_reduce_what_meets(void **state)
{
	static const float by_elements[][6] = {
		{ 1, 2, -2, 4, 5, 6 }, { 1, 2, 11, 4, 5, 6 }, { 1, 2, -60, 4, 5, 6 },
		{ 1, 2, 10, 4, 5, 6 }, { 1, 2, -2, 4, 5, 6 },
	};
	static const float by_slices[][6] = {
		{ 1, 2, 3, 2, 2, 2 }, { 1, 2, 3, 7, 16, 7 }, { 1, 2, 3, 8, 90, -12 },
		{ 1, 2, 3, 4, 9, 6 }, { 1, 2, 3, 1, 2, -1 },
	};
	struct single elements = { "SCATTER_ELEMENTS",
				   { { F32(2, 3) },
				     { I64(1, 2), .data = LONGS(2, -1) },
				     { F32(1, 2), .data = FLOATS(10, -2) } },
				   { F32() },
				   { { "reduction", 0 }, { "axis", 1 } } };
	struct single slices = { "SCATTER_ND_UPDATE",
				 { { F32(2, 3) },
				   { I64(2, 1), .data = LONGS(1, -1) },
				   { F32(2, 3), .data = FLOATS(1, 9, -1, 2, 2, 2) } },
				 { F32() },
				 { { "reduction", 0 } } };

	for (int reduction = 0; reduction < 5; reduction++) {
		elements.params[0].value = reduction;
		slices.params[0].value = reduction;
		single_expect(&elements, table, by_elements[reduction], sizeof(table));
		single_expect(&slices, table, by_slices[reduction], sizeof(table));
	}
	slices.in[1].data = LONGS(1, INT64_MIN);
	expect_failed_run(&slices, "out of range");
	slices.in[2].dims[1] = 2;
	expect_refusal(&slices, "not [2,3]");
	elements.params[0].value = 5;
	expect_refusal(&elements, "reduction is 5");
}

static void a_window_s_axes_are_checked(void **state)
{
	const struct single good = { "STABLEHLO_GATHER",
				     { { F32(2, 3) },
				       { I64(2), .data = LONGS(INT64_MAX, INT64_MIN) } },
				     { F32() },
				     { AXES("offset_dims", 0), AXES("collapsed_slice_dims", 0),
				       AXES("start_index_map", 1, 0), AXES("slice_sizes", 1, 2) } };
	const struct {
		int slot;
		struct npu_param param;
		const char *message;
	} bad[] = {
		{ 0, AXES("offset_dims", 1), "a window's axis is 1" },
		{ 0, AXES("offset_dims", 0, 1), "2 axes and 1 collapsed" },
		{ 1, AXES("collapsed_slice_dims", 32), "a collapsed axis is 32" },
		{ 2, AXES("start_index_map", 1, 1), "twice" },
		{ 2, AXES("start_index_map", 1), "2 at a time" },
		{ 3, AXES("slice_sizes", 1, 4), "length is 4" },
		{ 3, AXES("slice_sizes", 2, 2), "length is 2" },
		{ 3, AXES("slice_sizes", 1), "slice_sizes has 1" },
		{ 4, { "index_vector_dim", 2 }, "index_vector_dim is 2" },
	};

	EXPECT(&good, table, 2, 3);
	for (size_t i = 0; i < sizeof(bad) / sizeof(bad[0]); i++) {
		struct single gather = good;

		gather.params[bad[i].slot] = bad[i].param;
		expect_refusal(&gather, bad[i].message);
	}
}

static void ids_and_lengths_are_checked(void **state)
{
	struct single segments = {
		"UNSORTED_SEGMENT_SUM",
		{ { F32(2, 3) }, { I32(2), .data = INTS(0, 2) }, { I32(1), .data = INTS(2) } },
		{ F32() }
	};
	const struct single sorted = { "SEGMENT_SUM",
				       { { F32(2, 3) }, { I32(2), .data = INTS(1, 0) } },
				       { F32() } };
	struct single reverse = { "REVERSE_SEQUENCE",
				  { { F32(2, 3) }, { I32(2), .data = INTS(3, 4) } },
				  { F32() },
				  { { "seq_dim", 1 } } };

	expect_failed_run(&segments, "index 2");
	segments.in[1].dims[0] = 1;
	expect_refusal(&segments, "not [1,3]");
	expect_refusal(&sorted, "a segment id is 0");
	expect_failed_run(&reverse, "length is 4");
	reverse.params[0].value = 0;
	expect_refusal(&reverse, "both 0");
}

static void padding_of_any_size_is_safe(void **state)
{
	struct single pad = { "STABLEHLO_PAD",
			      { { F32(6) }, { F32(1), .data = FLOATS(9) } },
			      { F32() },
			      { AXES("edge_padding_low", -INT32_MAX + 2),
				AXES("edge_padding_high", INT32_MAX - 6),
				AXES("interior_padding", 0) } };

	EXPECT(&pad, table, 9, 9);
	pad.params[2].list = INTS(-1);
	expect_refusal(&pad, "step between elements is 0");
	pad.params[2].list = INTS(INT32_MAX - 1);
	expect_refusal(&pad, "dimension 0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(negative_indices_count_from_the_end_on_request),
		cmocka_unit_test(elements_are_gathered_along_an_axis),
		cmocka_unit_test(scatters_reduce_what_meets),
		cmocka_unit_test(a_window_s_axes_are_checked),
		cmocka_unit_test(ids_and_lengths_are_checked),
		cmocka_unit_test(padding_of_any_size_is_safe),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
