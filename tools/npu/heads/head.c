/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "head.h"
#include "report.h"

#define DEFAULT_DETECTIONS 300
#define DEFAULT_OVERLAP 0.45
#define MAX_KEYPOINTS 1000

enum {
	OPTION_TOP = 256,
	OPTION_HEAD,
	OPTION_SCORE,
	OPTION_OVERLAP,
	OPTION_ANCHORS,
	OPTION_KEYPOINTS,
};

/* The more particular a layout, the earlier it comes. */
static const struct head *const heads[] = { &head_ssd,	     &head_ssd_raw, &head_mediapipe,
					    &head_yolov8,    &head_yolov5,  &head_yolov10,
					    &head_darknet,   &head_movenet, &head_segments,
					    &head_landmarks, &head_classes };

static const struct head *parse_head(const struct argp_state *state, const char *text)
{
	const char *names[ARRAY_SIZE(heads) + 1] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(heads); i++)
		names[i] = heads[i]->name;
	return heads[parse_choice(state, "--head", text, names)];
}

static double parse_share(const struct argp_state *state, const char *option, const char *text)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || *end || !(value >= 0 && value <= 1))
		usage_error(state, "%s takes a number from 0 to 1, not '%s'", option, text);
	return value;
}

static bool parse_size(const char **text, double *size)
{
	char *end;

	*size = strtod(*text, &end);
	*text = end + strspn(end, ", \r\n");
	return *size > 0 && isfinite(*size);
}

static void parse_anchors(const struct argp_state *state, const char *text,
			  struct head_options *options)
{
	const char *next = text;

	options->anchor_count = 0;
	do {
		struct anchor anchor;

		if (options->anchor_count == MAX_ANCHORS || !parse_size(&next, &anchor.width) ||
		    !parse_size(&next, &anchor.height))
			usage_error(
				state,
				"--anchors takes up to %d widths and heights, as in 10,14,23,27, not '%s'",
				MAX_ANCHORS, text);
		options->anchors[options->anchor_count++] = anchor;
	} while (*next);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct head_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		*options = (struct head_options){ .min_score = NAN,
						  .max_overlap = DEFAULT_OVERLAP,
						  .keypoints = -1 };
		return 0;
	case OPTION_TOP:
		options->top = parse_count(state, "--top", arg, 1, INT32_MAX);
		options->wants_classes = true;
		return 0;
	case OPTION_HEAD:
		options->head = parse_head(state, arg);
		return 0;
	case OPTION_SCORE:
		options->min_score = parse_share(state, "--score", arg);
		break;
	case OPTION_OVERLAP:
		options->max_overlap = parse_share(state, "--overlap", arg);
		break;
	case OPTION_ANCHORS:
		parse_anchors(state, arg, options);
		break;
	case OPTION_KEYPOINTS:
		options->keypoints = (int)parse_count(state, "--keypoints", arg, 0, MAX_KEYPOINTS);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	options->wants_places = true;
	return 0;
}

const struct argp head_argp = {
	.parser = parse_option,
	.options =
		(const struct argp_option[]){
			{ "top", OPTION_TOP, "N", 0,
			  "how many classes (5) or detections (300) to show" },
			{ "score", OPTION_SCORE, "S", 0,
			  "the lowest score of a detection (0.5 for SSD and MediaPipe, else 0.25)" },
			{ "overlap", OPTION_OVERLAP, "IOU", 0,
			  "of two candidates of one class that overlap by more, only the better stays (0.45)" },
			{ "anchors", OPTION_ANCHORS, "W,H,...", 0,
			  "of a Darknet or raw SSD head, in the input's pixels, the smallest first" },
			{ "keypoints", OPTION_KEYPOINTS, "N", 0,
			  "how many each box of a YOLO head has" },
			{ "head", OPTION_HEAD, "NAME", 0,
			  "read the outputs as ssd, ssd-raw, mediapipe, yolov5, yolov8, yolov10, darknet, movenet, segments, landmarks or classes (as their shapes say)" },
			{ 0 } },
};

const struct head *head_find(struct decoding *decoding)
{
	const struct head *chosen = decoding->options->head;

	for (size_t i = 0; i < ARRAY_SIZE(heads) && decoding->output_count; i++) {
		const struct head *head = heads[i];

		if ((chosen && head != chosen) ||
		    (!decoding->frame && head->kind != FINDINGS_CLASSES))
			continue;
		if (head->matches(decoding))
			return head;
	}
	return NULL;
}

bool is_requested(const struct decoding *decoding)
{
	const struct head_options *options = decoding->options;

	return options->head || options->wants_classes || options->wants_places;
}

void set_problem(struct decoding *decoding, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(decoding->problem, sizeof(decoding->problem), format, args);
	va_end(args);
}

double min_score(const struct decoding *decoding, double usual)
{
	return isnan(decoding->options->min_score) ? usual : decoding->options->min_score;
}

size_t max_detections(const struct decoding *decoding)
{
	return decoding->options->top ?: DEFAULT_DETECTIONS;
}

bool is_one_item(const struct tensor_view *output, uint32_t rank)
{
	return output->info.shape.rank == rank && output->info.shape.dims[0] == 1 &&
	       output->info.bytes;
}

struct finding best_class(const struct tensor_view *scores, size_t first, size_t step, size_t count)
{
	struct finding best = { .score = -INFINITY };

	for (size_t i = 0; i < count; i++) {
		double score = view_get(scores, first + i * step);

		if (score > best.score)
			best = (struct finding){ .class_number = i, .score = score };
	}
	return best;
}

struct finding *add_detection(const struct decoding *decoding, struct findings *findings,
			      struct finding detection)
{
	detection.box = frame_box(decoding->frame, detection.box);
	return box_area(&detection.box) > 0 ? findings_add(findings, detection) : NULL;
}
