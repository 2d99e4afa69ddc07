// SPDX-License-Identifier: MIT
#include "backends/cpu/epilogue.h"

#include "lower/epilogue.h"
#include "lower/table.h"

bool epilogue_describe(const struct cpu *cpu, const struct node *node, const struct tensor *in,
		       struct epilogue *epilogue)
{
	const size_t element = npu_type_size(in->type), channels = tensor_channels(in);
	const struct tensor *other;
	uint32_t main;

	if (!epilogue_takes(node, in, &main) || !shape_equal(&in->shape, &node->outputs[0]->shape))
		return false;
	*epilogue = (struct epilogue){ .request = { .node = node, .main = main } };
	other = mapping_other(node, main);
	if (other && tensor_elements(other) == tensor_elements(in))
		epilogue->other =
			(struct layout){ .element = element, .pixel = element * channels };
	else if (other && tensor_elements(other) == 1)
		epilogue->request.one_per_row = true;
	else if (other && tensor_elements(other) == channels && tensor_channels(other) == channels)
		epilogue->other.element = element;
	else if (other)
		return false;
	return mapping_supports(cpu, &epilogue->request);
}

bool epilogue_describe_pair(const struct cpu *cpu, struct node *const *nodes,
			    const struct tensor *in, struct epilogue *epilogue)
{
	uint32_t main;

	if (in->reader_count != 2 || node_input(nodes[0], 0) != in || in->is_output ||
	    in->is_state || nodes[0]->output_count != 1 ||
	    !tensor_is_transient(nodes[0]->outputs[0]) ||
	    !nodes_are_table(nodes[0], nodes[1], &main))
		return false;
	*epilogue = (struct epilogue){
		.request = { .node = nodes[1], .inner = nodes[0], .main = main },
	};
	return mapping_supports(cpu, &epilogue->request);
}
