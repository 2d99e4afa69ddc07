// SPDX-License-Identifier: MIT
/* TFLite files. */
#include "fuzz.h"
#include "run_model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	run_model(data, bytes);
	return 0;
}
