// SPDX-License-Identifier: MIT
/* Prints Documentation/operators.md from the library's own table. */
#include <stdio.h>

#include "import/onnx/operator.h"
#include "ops/op.h"

static const char introduction[] =
	"# Operators\n"
	"\n"
	"`build/tests/operator_table` prints this page from the table in `libnpu/ops`. Change it there.\n"
	"\n"
	"- Names, and the order of inputs and outputs, are TFLite's. Integer results equal those of\n"
	"  TFLite 2.19's reference kernels; the notes say what happens where those have no answer.\n"
	"- An operator that moves, reduces or searches elements does the same in every listed type and\n"
	"  at ranks up to 8, also where TFLite has no kernel for the type or stops at rank 5.\n"
	"- Elementwise operators broadcast at ranks up to 8; TFLite aborts above 4, 5 or 6.\n"
	"- With int8 weights on a float32 input, a weight of -128 counts as that, and any batch axes\n"
	"  broadcast. TFLite gets both wrong; its converter never writes -128.\n"
	"- `ADD_N`, and StableHLO's `ADD`, `MULTIPLY`, `MAXIMUM`, `MINIMUM`, `AND` and `SHIFT_LEFT`, are read\n"
	"  as the operators here that do the same, so scales count as they do for those.\n"
	"- Types are those of input 0, unless another is named. *Integers* are signed or unsigned, of 8 to\n"
	"  64 bits, and wrap if they have no scale. *Any* is every type of whole bytes. What takes float32\n"
	"  takes [float16 and bfloat16](models.md#float16-and-bfloat16) too.\n"
	"- Parameters have the names that `npu_builder_add_operator()` takes. One that is left out is 0,\n"
	"  an empty list, or the value shown.\n"
	"- An input that decides an output's shape must be constant, or computed from constants and\n"
	"  shapes.\n"
	"\n"
	"| operator | inputs | outputs | types | parameters | notes |\n"
	"| --- | --- | --- | --- | --- | --- |\n";

static void print_count(unsigned int min, unsigned int max)
{
	if (max == OP_ANY_COUNT)
		printf(" %u or more |", min);
	else if (min == max)
		printf(" %u |", min);
	else
		printf(" %u to %u |", min, max);
}

static void print_types(const struct op *op)
{
	const bool has_integers = (op->types & TYPES_INTEGER) == TYPES_INTEGER;
	const uint32_t types = op->types & ~(has_integers ? TYPES_INTEGER : 0);
	const char *separator = " ";

	if (op->typed_input)
		printf(" input %u:", op->typed_input);
	if (!op->types || (op->types & TYPES_WHOLE_BYTE) == TYPES_WHOLE_BYTE) {
		printf(" any |");
		return;
	}
	for (enum npu_type type = NPU_TYPE_FLOAT32; npu_type_name(type); type++) {
		if (types >> type & 1) {
			printf("%s%s", separator, npu_type_name(type));
			separator = ", ";
		}
	}
	if (has_integers)
		printf("%sintegers", separator);
	printf(" |");
}

static void print_params(const struct op *op)
{
	for (const struct param *param = op->params; param && param->name; param++) {
		printf("%s`%s`", param == op->params ? " " : ", ", param->name);
		if (param->kind == PARAM_LIST)
			printf(" (a list)");
		else if (param->default_value && param->kind == PARAM_TYPE)
			printf(" (%s)", npu_type_name((enum npu_type)param->default_value));
		else if (param->default_value)
			printf(" (%g)", param->default_value);
	}
	printf(" |");
}

#define LINE_WIDTH 100

/* NULL stands for ONNX's own domain. */
static void print_onnx_names(const char *domain)
{
	const struct onnx_operator *row;
	size_t column = 0;

	for (size_t i = 0; (row = onnx_operator_at(i)); i++) {
		const size_t width = strlen(row->op.name) + strlen(" ``");

		if (strcmp(text_or_empty(row->domain), text_or_empty(domain)) != 0)
			continue;
		if (column)
			putchar(column + width > LINE_WIDTH ? '\n' : ' ');
		column = (column + width > LINE_WIDTH ? 0 : column) + width;
		printf("`%s`", row->op.name);
	}
	putchar('\n');
}

static void print_onnx(void)
{
	puts("\n## ONNX\n\nThese are [expanded](onnx.md) into the operators above. `Constant`, `If`, `Loop` and `Scan` are read\ntoo.\n");
	print_onnx_names(NULL);
	puts("\nOf `" ONNX_MICROSOFT "`:\n");
	print_onnx_names(ONNX_MICROSOFT);
}

int main(void)
{
	const struct op *op;

	fputs(introduction, stdout);
	for (size_t i = 0; (op = op_at(i)); i++) {
		/* The rest are made by the passes alone. */
		if (op->code >= OP_COPY)
			continue;
		printf("| `%s` |", op->name);
		print_count(op->min_inputs, op->max_inputs);
		print_count(op->outputs == OP_ANY_COUNT ? 0 : op->outputs, op->outputs);
		print_types(op);
		print_params(op);
		printf("%s%s |\n", op->note ? " " : "", op->note ?: "");
	}
	print_onnx();
	return fflush(stdout) ? 1 : 0;
}
