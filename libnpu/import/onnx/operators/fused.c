// SPDX-License-Identifier: MIT
/* A layer and its activation as one node, as ONNX Runtime's optimiser saves them. */
#include "import/onnx/operator.h"
#include "import/onnx/operators/window.h"

/* Each with the names that its own operator has for its two coefficients. */
static const struct {
	const char *name, *coefficients[2];
} activations[] = {
	{ .name = "Clip", .coefficients = { "min", "max" } },
	{ .name = "Elu", .coefficients = { "alpha" } },
	{ .name = "HardSigmoid", .coefficients = { "alpha", "beta" } },
	{ .name = "HardSwish" },
	{ .name = "LeakyRelu", .coefficients = { "alpha" } },
	{ .name = "Relu" },
	{ .name = "Sigmoid" },
	{ .name = "Softplus" },
	{ .name = "Softsign" },
	{ .name = "Tanh" },
	{ .name = "ThresholdedRelu", .coefficients = { "alpha" } },
};

static bool read_coefficient(const struct expansion *x, uint32_t index, float *value)
{
	const struct onnx_attribute *list = node_attribute(x->node, "activation_params");
	const char *name = index ? "activation_beta" : "activation_alpha";

	if (list && index < list->floats.count) {
		*value = list->floats.at[index];
		return true;
	}
	*value = float_attribute(x, name, 0);
	return has_attribute(x, name);
}

static void activate(struct expansion *x, struct tensor *in, size_t kind)
{
	const struct onnx_operator *row = onnx_find_operator("", activations[kind].name);
	struct onnx_attribute coefficients[2] = {}, *list[2];
	struct onnx_params params = { .attributes.at = list };
	struct node node = *x->node;
	struct expansion inner = *x;

	for (uint32_t i = 0; i < ARRAY_SIZE(coefficients); i++) {
		coefficients[i].name = (char *)activations[kind].coefficients[i];
		if (coefficients[i].name && read_coefficient(x, i, &coefficients[i].f))
			list[params.attributes.count++] = &coefficients[i];
	}
	node.params = &params;
	node.input_count = 1;
	inner.node = &node;
	inner.in = &in;
	inner.variant = row->variant;
	row->expand(&inner);
	expansion_note(x, inner.err);
}

static void set_activated_output(struct expansion *x, struct tensor *sum)
{
	const char *name = string_attribute(x, "activation", "");

	x->out[0] = sum;
	if (x->err || !*name)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(activations); i++) {
		if (!strcmp(name, activations[i].name)) {
			activate(x, sum, i);
			return;
		}
	}
	refuse(x, "the activation '%.40s'", name);
}

/* Input 3 is added before the activation. */
static void expand_conv(struct expansion *x)
{
	struct tensor *sum = emit_convolution(x, x->in[0], x->in[1], optional_input(x, 2));

	set_activated_output(x, optional_input(x, 3) ? emit_add(x, sum, x->in[3]) : sum);
}

static void expand_gemm(struct expansion *x)
{
	onnx_find_operator("", "Gemm")->expand(x);
	set_activated_output(x, x->out[0]);
}

#define FUSED(id, max) ONNX_OP(id, 2, max), .domain = ONNX_MICROSOFT, .op.weight_inputs = 1 << 1

static const struct onnx_operator rows[] = {
	{ FUSED(FusedConv, 4), .needs_images = true, .expand = expand_conv,
	  .attributes = WINDOW_ATTRIBUTES " group activation activation_params" },
	{ FUSED(FusedGemm, 3), .expand = expand_gemm,
	  .attributes = "alpha beta transA transB activation activation_alpha activation_beta" },
};

ONNX_FAMILY(fused, rows);
