// SPDX-License-Identifier: MIT
/* Matrix products. */
#include "import/onnx/operator.h"
#include "ops/movement.h"

struct tensor *emit_matrix_transpose(struct expansion *x, struct tensor *in)
{
	if (!require_rank(x, in, 2, NPU_MAX_RANK))
		return &x->failed;
	return emit_move_axis(x, in, rank_of(in) - 1, rank_of(in) - 2);
}

/* If the tensor is another with its last two axes changed, makes it that one. */
static bool take_transpose(struct tensor **tensor)
{
	const struct node *transpose = made_by(*tensor, OP_TRANSPOSE);
	const uint32_t rank = rank_of(*tensor);

	if (!transpose)
		return false;
	for (uint32_t i = 0; i + 2 < rank; i++)
		if (node_permutation(transpose).order[i] != i)
			return false;
	*tensor = transpose->inputs[0];
	return true;
}

/* For the types that have no kernel, at the price of a tensor of all the products. */
static struct tensor *sum_of_products(struct expansion *x, struct tensor *a, struct tensor *b)
{
	struct tensor *products;

	require(x, dim_of(a, -1) == dim_of(b, -2), "'%s' %s cannot be multiplied by '%s' %s",
		a->name, shape_text(&a->shape).text, b->name, shape_text(&b->shape).text);
	products = emit_mul(x, emit_unsqueeze(x, a, 1u << rank_of(a)),
			    emit_unsqueeze(x, b, 1u << (rank_of(b) - 2)));
	if (x->err)
		return products;
	if (!tensor_elements(products))
		return emit_broadcast(
			x, emit_number(x, a, 0),
			shape_without(&products->shape, 1u << (rank_of(products) - 2)));
	return emit_reduce(x, OP_SUM, products, 1u << (rank_of(products) - 2), false);
}

static struct tensor *product_of_matrices(struct expansion *x, struct tensor *a, struct tensor *b)
{
	const struct tensor *like = OF_TYPE(a->type);
	bool adj_y;

	if (a->type == NPU_TYPE_INT16 && tensor_elements(b))
		return emit(x, OP_BATCH_MATMUL, OF_TYPE(sum_type(a)),
			    OPERANDS(a, emit_matrix_transpose(x, b)), PARAMS(SET(adj_y, true)));
	if (!is_float(a) || a->type == NPU_TYPE_FLOAT64 || !tensor_elements(b))
		return emit_cast(x, sum_of_products(x, a, b), sum_type(a));
	adj_y = take_transpose(&b);
	if (rank_of(b) == 2 && is_weights(b))
		return emit(x, OP_FULLY_CONNECTED, like, OPERANDS(a, b),
			    PARAMS(SET(keep_num_dims, true), SET(weights_by_depth, !adj_y)));
	return emit(x, OP_BATCH_MATMUL, like, OPERANDS(a, b), PARAMS(SET(adj_y, adj_y)));
}

struct tensor *emit_matmul(struct expansion *x, struct tensor *a, struct tensor *b)
{
	const bool is_row = rank_of(a) == 1, is_column = rank_of(b) == 1;
	struct tensor *product;

	require_rank(x, a, 1, NPU_MAX_RANK);
	require_rank(x, b, 1, NPU_MAX_RANK);
	a = emit_unsqueeze(x, a, is_row);
	b = emit_unsqueeze(x, b, (uint32_t)is_column << 1);
	if (x->err)
		return &x->failed;
	product = product_of_matrices(x, a, b);
	if (x->err)
		return product;
	return emit_squeeze(x, product,
			    ((uint32_t)is_column << 1 | (uint32_t)is_row)
				    << (rank_of(product) - 2));
}

static struct tensor *transposed_if(struct expansion *x, uint32_t input, const char *attribute)
{
	return int_attribute(x, attribute, 0) && rank_of(x->in[input]) > 1 ?
		       emit_matrix_transpose(x, x->in[input]) :
		       x->in[input];
}

static void expand_matmul(struct expansion *x)
{
	struct tensor *product =
		emit_matmul(x, transposed_if(x, 0, "transA"), transposed_if(x, 1, "transB"));

	if (int_attribute(x, "transBatchA", 0) || int_attribute(x, "transBatchB", 0))
		refuse(x, "transBatchA or transBatchB");
	x->out[0] = emit_scaled(x, product, float_attribute(x, "alpha", 1));
}

static void expand_gemm(struct expansion *x)
{
	const float beta = float_attribute(x, "beta", 1);

	if (x->opset < 29)
		require_rank(x, x->in[0], 2, 2);
	require_rank(x, x->in[1], 2, 2);
	expand_matmul(x);
	if (optional_input(x, 2) && beta != 0)
		x->out[0] = emit_add(x, x->out[0], emit_scaled(x, x->in[2], beta));
}

static void expand_determinant(struct expansion *x)
{
	x->out[0] = emit(x, OP_DETERMINANT, x->in[0], all_inputs(x), NULL);
}

#define WEIGHTS .op.weight_inputs = 1 << 1

static const struct onnx_operator rows[] = {
	{ ONNX_OP(MatMul, 2, 2), WEIGHTS, .expand = expand_matmul },
	{ ONNX_OP(Gemm, 2, 3), WEIGHTS, .expand = expand_gemm,
	  .attributes = "alpha beta transA transB" },
	{ ONNX_OP(Det, 1, 1), .expand = expand_determinant },
	{ ONNX_OP(FusedMatMul, 2, 2), WEIGHTS, .domain = ONNX_MICROSOFT, .expand = expand_matmul,
	  .attributes = "alpha transA transB transBatchA transBatchB" },
};

ONNX_FAMILY(matmul, rows);
