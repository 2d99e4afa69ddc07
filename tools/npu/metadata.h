/* SPDX-License-Identifier: MIT */
/* What a model's metadata says about the entry point's inputs and outputs. */
#ifndef CLI_METADATA_H
#define CLI_METADATA_H

#include "audio.h"
#include "inference.h"
#include "normalisation.h"

/* Returns 1 if the metadata gives the input's normalisation, and 0 if it does not. */
int metadata_normalisation(const struct inference *inference, size_t input,
			   struct normalisation *normalisation);

/* Sets what the model states of an input's sound, and leaves the rest. */
int metadata_audio(const struct inference *inference, size_t input, struct audio_format *format);

/* A value of an ONNX file's metadata_props, or NULL. */
const char *metadata_property(const struct inference *inference, const char *key);

/* Returns 1 and a text, to be freed, if the file holds labels for the output, and 0 if not. */
int metadata_labels(const struct inference *inference, size_t output, char **text);

#endif
