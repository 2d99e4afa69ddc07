// SPDX-License-Identifier: MIT
/* What only a few models of the corpus have: int16 layers, LSTMs and a detector's end. */
#include <math.h>

#include "families.h"
#include "kernels/macros.h"
#include "kernels/ref/lstm.h"

/* The bias's type decides between sums of 32 and of 64 bits. */
static int add_int16_layer(struct net *net, const char *name, int in, struct npu_shape shape,
			   uint32_t axis)
{
	const int32_t channels = shape.dims[axis];
	struct npu_tensor_info weights = TENSOR(INT8);
	float scales[16];

	for (int32_t i = 0; i < channels; i++)
		scales[i] = random_float(0.0005f, 0.004f);
	weights.shape = shape;
	return net_op(
		net, name,
		LIST(in,
		     net_constant(net, quantized(weights, (uint32_t)channels, axis, scales, NULL),
				  NULL),
		     net_constant(net,
				  random_int(0, 1) ? TENSOR(INT64, channels) :
						     TENSOR(INT32, channels),
				  NULL)),
		QUANT(INT16, 0.0004f, 0),
		shape.rank == 4 ? PARAMS({ "stride_h", random_int(1, 2) }, { "stride_w", 1 }) :
				  NULL);
}

void int16_layers(long number)
{
	const int32_t channels = random_pick(3, 8);
	struct net *net = net_create();
	int x = net_input(net, QUANT(INT16, 0.0004f, 0, 2, random_size(9), random_size(9), 5));

	start_case(number);
	x = add_int16_layer(net, "CONV_2D", x, SHAPE(channels, 3, 2, 5), 0);
	x = add_int16_layer(net, "DEPTHWISE_CONV_2D", x, SHAPE(1, 3, 3, channels), 3);
	x = add_int16_layer(net, "FULLY_CONNECTED", x, SHAPE(random_int(1, 16), channels), 0);
	net_output(net, x);
	check(net,
	      net_op(net, "SOFTMAX", LIST(x), QUANT(INT16, 0x1p-15f, 0), PARAMS({ "beta", 1 })),
	      "direct+matmul+softmax");
}

struct lstm_case {
	struct net *net;
	bool is_integer;
	int32_t cells;
	int32_t inputs[LSTM_TENSORS + LSTM_GATES + 1];
};

/* Float weights are small, so that rounding errors do not grow from step to step. */
static int add_matrix(const struct lstm_case *lstm, int32_t rows, int32_t columns)
{
	const float scale = lstm->is_integer ? random_float(0.002f, 0.02f) : 0.01f / (float)columns;

	if (!lstm->is_integer && columns < 4)
		return net_constant(lstm->net, TENSOR(FLOAT32, rows, columns), NULL);
	return net_constant(lstm->net, QUANT(INT8, scale, 0, rows, columns), NULL);
}

static int add_vector(const struct lstm_case *lstm, struct npu_tensor_info integers)
{
	if (lstm->is_integer)
		return net_constant(lstm->net, integers, NULL);
	return net_constant(lstm->net, TENSOR(FLOAT32, integers.shape.dims[0]), NULL);
}

static void add_gate_terms(struct lstm_case *lstm, int gate, bool peeps, bool has_norm)
{
	const int32_t cells = lstm->cells;

	lstm->inputs[LSTM_BIASES + gate] = add_vector(lstm, TENSOR(INT32, cells));
	if (peeps && gate != LSTM_CELL_GATE)
		lstm->inputs[lstm_peephole(gate)] = add_vector(lstm, QUANT(INT16, 1e-5f, 0, cells));
	if (has_norm)
		lstm->inputs[LSTM_NORM_WEIGHTS + gate] =
			add_vector(lstm, QUANT(INT16, 4e-5f, 0, cells));
	if (has_norm && lstm->is_integer)
		lstm->inputs[LSTM_TENSORS + gate] =
			net_constant(lstm->net, QUANT(INT16, 0.0007f, 0, 1), NULL);
}

static int add_state(struct net *net, struct npu_tensor_info info)
{
	info.flags = NPU_TENSOR_STATE;
	return net_tensor(net, info);
}

/* The second run goes on from the first's state. The case's number says which parts it has. */
void lstms(long number)
{
	struct lstm_case lstm = { .net = net_create(),
				  .is_integer = number % 2 == 0,
				  .cells = is_simulated ? 9 : random_pick(5, 20, 70, 300) };
	const bool projects = number % 3 == 0, has_norm = number % 4 < 2, peeps = number % 5 < 2;
	const enum npu_type type = lstm.is_integer ? NPU_TYPE_INT8 : NPU_TYPE_FLOAT32;
	const int32_t batches = random_int(1, 2), steps = random_size(9), width = random_size(9);
	const int32_t outputs = projects ? 6 : lstm.cells, time_major = random_int(0, 1);
	const struct npu_tensor_info out = random_tensor(type, SHAPE(batches, outputs), 0.008f);
	int32_t *inputs = lstm.inputs;

	start_case(number);
	for (size_t i = 0; i < ARRAY_SIZE(lstm.inputs); i++)
		inputs[i] = NPU_NO_TENSOR;
	inputs[LSTM_INPUT] =
		net_input(lstm.net, random_tensor(type,
						  time_major ? SHAPE(steps, batches, width) :
							       SHAPE(batches, steps, width),
						  0.01f));
	for (int gate = number % 7 == 2; gate < LSTM_GATES; gate++) {
		inputs[LSTM_INPUT_WEIGHTS + gate] = add_matrix(&lstm, lstm.cells, width);
		inputs[LSTM_RECURRENT_WEIGHTS + gate] = add_matrix(&lstm, lstm.cells, outputs);
		add_gate_terms(&lstm, gate, peeps, has_norm);
	}
	if (projects) {
		inputs[LSTM_PROJECTION] = add_matrix(&lstm, outputs, lstm.cells);
		inputs[LSTM_PROJECTION_BIAS] = add_vector(&lstm, TENSOR(INT32, outputs));
	}
	inputs[LSTM_OUTPUT_STATE] = add_state(lstm.net, out);
	inputs[LSTM_CELL_STATE] =
		add_state(lstm.net, random_tensor(lstm.is_integer ? NPU_TYPE_INT16 : type,
						  SHAPE(batches, lstm.cells),
						  ldexpf(1, random_int(-15, -9))));
	if (lstm.is_integer)
		inputs[LSTM_TENSORS + LSTM_GATES] =
			net_constant(lstm.net, random_tensor(type, SHAPE(1), 0.007f), NULL);
	check(lstm.net,
	      net_op(lstm.net, "UNIDIRECTIONAL_SEQUENCE_LSTM",
		     (struct int_list){ inputs, ARRAY_SIZE(lstm.inputs) }, out,
		     PARAMS({ "activation",
			      random_pick(NPU_ACTIVATION_TANH, NPU_ACTIVATION_RELU6) },
			    { "cell_clip", random_pick(0, 1) }, { "proj_clip", random_pick(0, 1) },
			    { "time_major", time_major })),
	      "lstm");
}

/* Bytes give many equal scores. */
void detections(long number)
{
	static float boxes[700][4];
	const enum npu_type type = number % 3 ? NPU_TYPE_UINT8 : NPU_TYPE_FLOAT32;
	const int32_t count = is_simulated ? 40 : random_pick(1, 30, 700);
	const int32_t classes = random_pick(1, 3, 20), columns = classes + random_int(0, 1);
	struct net *net = net_create();
	int encodings = net_input(net, random_tensor(type, SHAPE(1, count, 4), 0.02f));
	int scores = net_input(net, random_tensor(type, SHAPE(1, count, columns), 0.01f));
	int32_t outputs[4];

	start_case(number);
	for (int32_t i = 0; i < 4 * count; i++)
		boxes[i / 4][i % 4] = random_float(0.2f, 0.7f);
	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++)
		outputs[i] = net_tensor(net, TENSOR(FLOAT32));
	assert_ok(net_try_op(
		net, "TFLite_Detection_PostProcess",
		LIST(encodings, scores, net_constant(net, TENSOR(FLOAT32, count, 4), boxes)),
		(struct int_list){ outputs, ARRAY_SIZE(outputs) },
		PARAMS({ "max_detections", random_pick(4, 25) },
		       { "max_classes_per_detection", random_pick(1, 4) },
		       { "detections_per_class", random_pick(2, 100) },
		       { "use_regular_nms", number % 2 }, { "num_classes", classes },
		       { "nms_score_threshold", 0.1 }, { "nms_iou_threshold", 0.4 },
		       { "y_scale", 10 }, { "x_scale", 10 }, { "h_scale", 5 }, { "w_scale", 5 })));
	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++)
		net_output(net, outputs[i]);
	check_with(net, 0, "candidates+suppress");
}
