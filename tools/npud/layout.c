// SPDX-License-Identifier: MIT
#include "layout.h"

#include <stdio.h>
#include <string.h>

_Static_assert(sizeof(struct npu_program_capabilities) <= NPU_PROTO_MAX_CAPABILITIES,
	       "an engine's capabilities fit the header");

static void describe_engine(struct npu_proto_engine *engine, const struct config *config,
			    uint32_t number)
{
	engine->present = 1;
	engine->capabilities_size = sizeof(config->capabilities);
	memcpy(engine->capabilities, &config->capabilities, sizeof(config->capabilities));
	snprintf(engine->description, sizeof(engine->description),
		 "npud on the host's %s, %u thread%s", engine_kinds[number].backends,
		 config->threads, config->threads == 1 ? "" : "s");
}

void layout_describe(struct npu_proto_header *header, const struct config *config, bool has_heap)
{
	header->magic = NPU_PROTO_MAGIC;
	header->version = NPU_PROTO_VERSION;
	header->doorbell_id = DEVICE_PEER;
	header->memory = config->memory - (has_heap ? NPU_PROTO_HEAP_OFFSET : 0);
	header->program_memory = config->program_memory;
	for (uint32_t i = 0; i < NPU_PROTO_ENGINES; i++) {
		struct npu_proto_engine engine = {};

		if (config_has_engine(config, i))
			describe_engine(&engine, config, i);
		header->engines[i] = engine;
	}
}
