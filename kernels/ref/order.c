// SPDX-License-Identifier: MIT
#include "kernels/ref/order.h"

#include <string.h>

#include "kernels/ref/real.h"

int64_t ranked_key(float value)
{
	int32_t bits, sign;

	memcpy(&bits, &value, sizeof(bits));
	/* The size, negated by the sign with no branch to mispredict. */
	sign = bits >> 31;
	return ((bits & INT32_MAX) ^ sign) - sign;
}

ALWAYS_INLINE int64_t key_at(enum number_type type, const void *data, size_t at)
{
	int64_t bits;

	if (type == NUMBER_FLOAT32)
		return ranked_key(((const float *)data)[at]);
	if (type != NUMBER_FLOAT64)
		return number_key(type, number_load(type, data, at));
	memcpy(&bits, (const double *)data + at, sizeof(bits));
	return bits < 0 ? -(bits & INT64_MAX) : bits;
}

int64_t element_key(enum number_type type, const void *data, size_t at)
{
	return key_at(type, data, at);
}

void element_copy(enum number_type type, void *to, size_t to_at, const void *from, size_t from_at)
{
	if (type == NUMBER_FLOAT32)
		((float *)to)[to_at] = ((const float *)from)[from_at];
	else if (type == NUMBER_FLOAT64)
		((double *)to)[to_at] = ((const double *)from)[from_at];
	else
		number_store(type, to, to_at, number_load(type, from, from_at));
}

static bool outranks(const struct ranked *a, const struct ranked *b)
{
	return (a->key > b->key) | ((a->key == b->key) & (a->index < b->index));
}

static void sift_down(struct ranked *heap, size_t count, size_t at)
{
	struct ranked moving = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && outranks(&heap[child + 1], &heap[child]);
		if (!outranks(&heap[child], &moving))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

void heap_make(struct ranked *heap, size_t count)
{
	for (size_t at = count / 2; at--;)
		sift_down(heap, count, at);
}

size_t heap_pop(struct ranked *heap, size_t *count)
{
	size_t index = heap[0].index;

	heap[0] = heap[--*count];
	sift_down(heap, *count, 0);
	return index;
}

static bool is_greater(const void *in, enum number_type type, size_t a, size_t b)
{
	if (number_is_float(type))
		return real_load(type, in, a) > real_load(type, in, b);
	return element_key(type, in, a) > element_key(type, in, b);
}

void ref_arg_extreme(const struct search *s, bool smallest, const void *in, void *indices)
{
	for (size_t i = 0; i < s->outer * s->inner; i++) {
		size_t first = i / s->inner * s->length * s->inner + i % s->inner, best = 0;

		for (size_t k = 1; k < s->length; k++) {
			size_t at = first + k * s->inner, held = first + best * s->inner;

			if (is_greater(in, s->type, smallest ? held : at, smallest ? at : held))
				best = k;
		}
		number_store(s->index_type, indices, i, (int64_t)best);
	}
}

/* With both inverted, the top of a heap is the lowest of those that it keeps. */
ALWAYS_INLINE struct ranked inverted(enum number_type type, const void *in, size_t first, size_t i)
{
	return (struct ranked){ .key = ~key_at(type, in, first + i), .index = ~i };
}

ALWAYS_INLINE void keep_largest(enum number_type type, const void *in, size_t first, size_t length,
				struct ranked *heap, size_t k)
{
	for (size_t i = 0; i < k; i++)
		heap[i] = inverted(type, in, first, i);
	heap_make(heap, k);
	for (size_t i = k; i < length; i++) {
		const struct ranked next = inverted(type, in, first, i);

		if (next.key < heap->key) {
			*heap = next;
			sift_down(heap, k, 0);
		}
	}
}

void ref_top_k(const struct search *s, size_t k, const void *in, void *values, void *indices,
	       struct ranked *heap)
{
	for (size_t row = 0; k && row < s->outer; row++) {
		const size_t first = row * s->length;

		if (s->type == NUMBER_FLOAT32)
			keep_largest(NUMBER_FLOAT32, in, first, s->length, heap, k);
		else
			keep_largest(s->type, in, first, s->length, heap, k);
		for (size_t left = k; left;) {
			const size_t index = ~heap_pop(heap, &left);

			number_store(s->index_type, indices, row * k + left, (int64_t)index);
			element_copy(s->type, values, row * k + left, in, first + index);
		}
	}
}

void ref_bucketize(enum number_type type, const void *in, size_t count, const float *boundaries,
		   size_t boundary_count, int32_t *out)
{
	for (size_t i = 0; i < count; i++) {
		const double value = number_is_float(type) ? real_load(type, in, i) :
							     (float)number_load(type, in, i);
		size_t low = 0, high = boundary_count;

		while (low < high) {
			const size_t middle = (low + high) / 2;

			if (value < boundaries[middle])
				high = middle;
			else
				low = middle + 1;
		}
		out[i] = (int32_t)low;
	}
}
