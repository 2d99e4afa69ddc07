// SPDX-License-Identifier: MIT
/*
 * One runner's use of a program. A job never writes what it reads, and recurrent state is taken
 * over only from a job that succeeded, so a job that failed can be run again on the CPU. A
 * decoder's cache is the exception, which its generator can make again.
 */
#include "backends/npu/instance.h"

#include <stdlib.h>
#include <string.h>

#include "backends/npu/state.h"
#include "kernels/macros.h"

/* So that a failure reaches the job's own fence, and those who wait for that. */
#define CHECKED_IN_FENCE (DRM_NPU_SUBMIT_FENCE_FD_IN | DRM_NPU_SUBMIT_FENCE_FD_CHECK)

/* How often a run starts again when the device has lost it in a pause. */
#define MAX_RESTARTS 4
/* The next run may take this many times as long as the last. */
#define TIME_MARGIN 4
#define NS_PER_MS UINT64_C(1000000)

/* Where one of the job's ranges is for this run. */
struct place {
	struct npu_buffer *buffer;
	uint8_t *data;
	size_t bytes;
	bool is_written;
	struct npu_buffer *staging; /* once the range has needed it */
};

struct program_instance {
	struct loaded_program *program;
	struct place places[NPU_PROGRAM_MAX_RANGES];
	uint32_t place_count;
	int in_fence;
	uint64_t seqno;
};

static int check_owner(const struct queue *queue)
{
	if (queue_is_inherited(queue))
		return fail(-ECHILD, "the plan was made before fork()");
	return 0;
}

static int stage(const struct program_instance *instance, struct place *place)
{
	if (!place->staging || place->staging->bytes < place->bytes) {
		struct npu_buffer *larger;
		int error = buffer_create_scratch(instance->program->queue->device, place->bytes,
						  &larger);

		if (error)
			return error;
		npu_buffer_destroy(place->staging);
		place->staging = larger;
	}
	place->buffer = place->staging;
	place->data = place->staging->data;
	return 0;
}

/* The last two of a decoder's. */
static struct place *request_place(struct program_instance *instance)
{
	return &instance->places[instance->place_count - DECODING_RANGES];
}

static struct place *answer_place(struct program_instance *instance)
{
	return request_place(instance) + 1;
}

static int stage_step(struct program_instance *instance, const struct npu_program_step *request)
{
	int error;

	request_place(instance)->bytes = sizeof(*request) + request->id_count * sizeof(int32_t);
	answer_place(instance)->bytes =
		decoding_answer_bytes(request, instance->program->vocabulary);
	answer_place(instance)->is_written = true;
	error = stage(instance, request_place(instance));
	if (error)
		return error;
	return stage(instance, answer_place(instance));
}

/* Takes the staging that every run needs. */
static int set_up_places(struct program_instance *instance)
{
	const struct interface *interface = &instance->program->interface;
	int error = 0;

	instance->place_count = interface->range_count;
	for (uint32_t i = 0; i < interface->range_count; i++)
		instance->places[i] =
			(struct place){ .bytes = interface->range_bytes[i],
					.is_written = range_is_written(interface, i) };
	for (uint32_t i = 0; !error && i < interface->port_count; i++)
		if (interface->ports[i].is_packed)
			error = stage(instance, &instance->places[interface->ports[i].range]);
	if (error || !interface->decoding)
		return error;
	instance->place_count += DECODING_RANGES;
	return stage_step(instance, &(struct npu_program_step){
					    .id_count = interface->decoding->ports.tokens });
}

int instance_attach(const struct workload *workload, struct run *run, void **state)
{
	struct loaded_program *program = workload->private;
	struct program_instance *instance;
	int error = check_owner(program->queue);

	if (error)
		return error;
	instance = calloc(1, sizeof(*instance));
	if (!instance)
		return fail_no_memory();
	instance->program = program;
	error = set_up_places(instance);
	if (error)
		instance_detach(workload, instance);
	else
		*state = instance;
	return error;
}

void instance_detach(const struct workload *workload, void *state)
{
	struct program_instance *instance = state;

	for (uint32_t i = 0; i < instance->place_count; i++)
		npu_buffer_destroy(instance->places[i].staging);
	free(instance);
}

/* Finds the tensors' buffers. One that the device cannot reach is staged, or gives -EAGAIN. */
static int locate(struct program_instance *instance, const struct run *run, bool may_stage)
{
	const struct interface *interface = &instance->program->interface;
	int error = 0;

	for (uint32_t i = 0; !error && i < interface->port_count; i++) {
		const struct port *port = &interface->ports[i];
		struct place *place = &instance->places[port->range];

		if (port->is_inner)
			continue;
		if (port->is_packed) {
			if (!may_stage && !port->tensor->is_state && tensor_bytes(port->tensor))
				return -EAGAIN;
			continue;
		}
		place->data = run->data[port->tensor->id];
		place->buffer =
			buffer_find(instance->program->queue->device, place->data, place->bytes);
		if (!place->buffer || !place->buffer->handle)
			error = may_stage ? stage(instance, place) : -EAGAIN;
	}
	return error;
}

static void copy_staged(const struct program_instance *instance, const struct run *run,
			bool written)
{
	const struct interface *interface = &instance->program->interface;

	for (uint32_t i = 0; i < interface->port_count; i++) {
		const struct port *port = &interface->ports[i];
		const struct place *place = &instance->places[port->range];
		void *tensor, *staged;

		if (port->is_written != written || port->is_inner ||
		    place->buffer != place->staging || !tensor_bytes(port->tensor))
			continue;
		tensor = run->data[port->tensor->id];
		staged = place->data + port->offset;
		memcpy(written ? tensor : staged, written ? staged : tensor,
		       tensor_bytes(port->tensor));
	}
}

static int hand_over(const struct program_instance *instance, bool to_device)
{
	int error = 0;

	for (const struct place *place = instance->places;
	     !error && place < instance->places + instance->place_count; place++)
		error = buffer_hand_over(place->buffer,
					 place->is_written ? NPU_ACCESS_WRITE : NPU_ACCESS_READ,
					 to_device);
	return error;
}

static struct decoding_step *step_of(const struct program_instance *instance, const struct run *run)
{
	return instance->program->interface.decoding ? run->step : NULL;
}

static int send_job(struct program_instance *instance, const struct run *run, uint32_t flags,
		    int *out_fence)
{
	const struct decoding_step *step = step_of(instance, run);
	const struct queue *queue = instance->program->queue;
	struct drm_npu_range ranges[NPU_PROGRAM_MAX_RANGES];
	struct drm_npu_submit args = {
		.context = queue->context,
		.program = instance->program->handle,
		.flags = flags | DRM_NPU_SUBMIT_MAY_PAUSE |
			 (instance->in_fence >= 0 ? CHECKED_IN_FENCE : 0) |
			 (out_fence ? DRM_NPU_SUBMIT_FENCE_FD_OUT : 0),
		.guid = run->guid,
		.ranges = { (uintptr_t)ranges, instance->place_count, sizeof(ranges[0]) },
		.in_fence_fd = MAX(instance->in_fence, 0),
		.state = step ? loaded_state_of(step->device_cache)->handle : 0,
	};
	int error = hand_over(instance, true);

	for (uint32_t i = 0; i < instance->place_count; i++) {
		const struct place *place = &instance->places[i];

		ranges[i] = (struct drm_npu_range){
			.handle = place->buffer->handle,
			.flags = place->is_written ? DRM_NPU_RANGE_WRITE : DRM_NPU_RANGE_READ,
			.offset = (uint64_t)(place->data - place->buffer->data),
			.size = place->bytes,
		};
	}
	if (!error)
		error = device_call(queue->device, DRM_IOCTL_NPU_SUBMIT, &args,
				    queue->device->path);
	instance->seqno = args.seqno;
	if (!error && out_fence)
		*out_fence = args.out_fence_fd;
	return error;
}

/* Waits for the job that has been sent, and for those that go on after its pauses. */
static int follow_job(struct program_instance *instance, const struct run *run, uint64_t *engine_ns)
{
	for (;;) {
		int error = queue_wait(instance->program->queue, instance->seqno, engine_ns);

		if (error != -EINPROGRESS)
			return error;
		error = run_checkpoint(run);
		if (error)
			return error;
		error = send_job(instance, run, DRM_NPU_SUBMIT_RESUME, NULL);
		if (error)
			return error;
	}
}

/* -ESTALE: so many jobs came after it that the driver forgot how it ended. */
static int follow_or_repeat(struct program_instance *instance, const struct run *run,
			    uint64_t *engine_ns)
{
	for (uint32_t restarts = 0;;) {
		int error = follow_job(instance, run, engine_ns);

		if (error != -ESTALE && error != -ENODATA)
			return error;
		if (step_of(instance, run))
			return -ENODATA;
		if (error == -ENODATA && restarts++ == MAX_RESTARTS)
			return fail_within(-EIO, "the device has lost the run %u times", restarts);
		error = send_job(instance, run, 0, NULL);
		if (error)
			return error;
	}
}

int instance_wait(const struct workload *workload, const struct run *run, void *state)
{
	struct program_instance *instance = state;
	struct decoding_step *step = step_of(instance, run);
	uint64_t engine_ns = 0;
	int error = follow_or_repeat(instance, run, &engine_ns);

	if (step)
		step->engine_ns += engine_ns;
	if (error)
		return error;
	if (engine_ns)
		atomic_store_explicit(&instance->program->expected_ns, engine_ns * TIME_MARGIN,
				      memory_order_relaxed);
	return hand_over(instance, false);
}

void instance_finish(const struct workload *workload, const struct run *run, void *state)
{
	copy_staged(state, run, true);
}

static int write_request(struct program_instance *instance, struct decoding_step *step)
{
	struct npu_program_step *request = &step->request;
	int error;

	if (!step->device_cache)
		return fail(-EXDEV, "%s", step->why_not_on_device);
	request->serial = loaded_state_of(step->device_cache)->serial;
	error = stage_step(instance, request);
	if (error)
		return error;
	memcpy(mempcpy(request_place(instance)->data, request, sizeof(*request)), step->ids,
	       request->id_count * sizeof(int32_t));
	return 0;
}

static void read_answer(struct program_instance *instance, struct decoding_step *step)
{
	const struct place *answer = answer_place(instance);

	loaded_state_of(step->device_cache)->serial++;
	if (step->request.answer == NPU_PROGRAM_ANSWER_TOKEN)
		memcpy(&step->token, answer->data, answer->bytes);
	if (step->request.answer == NPU_PROGRAM_ANSWER_LOGITS)
		step->logits = memcpy(step->logits_room, answer->data, answer->bytes);
}

int instance_execute(const struct workload *workload, const struct run *run, void *state)
{
	struct program_instance *instance = state;
	struct decoding_step *step = step_of(instance, run);
	int error = check_owner(instance->program->queue);

	if (!error && step)
		error = write_request(instance, step);
	if (!error)
		error = locate(instance, run, true);
	if (error)
		return error;
	instance->in_fence = -1;
	copy_staged(instance, run, false);
	error = send_job(instance, run, 0, NULL);
	if (!error)
		error = instance_wait(workload, run, instance);
	if (error)
		return error;
	instance_finish(workload, run, instance);
	if (step)
		read_answer(instance, step);
	return 0;
}

static bool may_pause(const struct loaded_program *program)
{
	const uint64_t budget_ns = program->queue->device->info.job_timeout_ms * NS_PER_MS;

	return program->time_varies || program->expected_ns >= budget_ns / 2;
}

/*
 * -EAGAIN if the CPU has a part to play before the job, after it or in a pause, so that no fence
 * could stand for it.
 */
int instance_submit(const struct workload *workload, const struct run *run, void *state,
		    int in_fence, int *out_fence)
{
	struct program_instance *instance = state;

	if (queue_is_inherited(instance->program->queue) || may_pause(instance->program) ||
	    locate(instance, run, false))
		return -EAGAIN;
	instance->in_fence = in_fence;
	copy_staged(instance, run, false);
	return send_job(instance, run, 0, out_fence);
}
