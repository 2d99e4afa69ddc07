/* SPDX-License-Identifier: MIT */
/*
 * libnpu runs neural networks: load a model, plan it for a list of back ends, run it.
 *
 * - A function that can fail returns a negative errno value, and npu_last_error() says why.
 * - A struct that may grow starts with its size. Zero it and set that, as NPU_INIT() does; zero
 *   always means the default, so a program keeps working. A struct with no size never changes.
 * - Enums and flags may gain values, so ignore events and entities of a type that you do not know.
 * - Models and plans never change, and any thread may use them. A runner is for one thread at a
 *   time. Each keeps what it was made from alive, so they can be destroyed in any order.
 */
#ifndef NPU_NPU_H
#define NPU_NPU_H

#include <npu/base.h>
#include <npu/builder.h>
#include <npu/custom.h>
#include <npu/device.h>
#include <npu/generate.h>
#include <npu/gpu.h>
#include <npu/guid.h>
#include <npu/model.h>
#include <npu/plan.h>
#include <npu/profile.h>
#include <npu/runner.h>
#include <npu/runner_pool.h>
#include <npu/scheduler.h>
#include <npu/verify.h>

#endif
