/* SPDX-License-Identifier: MIT */
/* What the parts of the TFLite reader share. */
#ifndef IMPORT_TFLITE_READER_H
#define IMPORT_TFLITE_READER_H

#include "graph/network.h"
#include "import/import.h"
#include "util/flatbuffer.h"

struct variable_name {
	const char *container, *name;
	uint64_t hash; /* of both, so that long names are not compared over and over */
};

struct reader {
	struct importer importer; /* first, so that its callbacks can get here */
	struct flatbuffer file;
	struct network *network;
	struct arena arena; /* for what only the reader needs */
	size_t work_left;
	struct fb_vector codes, buffers, subgraphs;
	const void **aligned_buffers; /* by buffer: its copy, if it needed one */
	struct variable_name *variables;
	uint32_t variable_count;

	/* Only the subgraphs that the entry point reaches are read, numbered as they are met. */
	uint32_t *graph_numbers; /* by subgraph: its number in the network plus 1, or 0 */
	uint32_t *reached; /* those subgraphs, in that order */
	uint32_t reached_count;

	/* Where the reader is. */
	struct graph *graph;
	struct fb_vector tensor_tables;
	uint32_t subgraph;
	uint32_t operator_index;
};

static inline struct reader *reader_of(struct importer *importer)
{
	return (struct reader *)importer;
}

static inline struct source_array fb_array(struct fb_table table, int field, size_t element_bytes)
{
	struct fb_vector vector = fb_vector(table, field, element_bytes);

	return (struct source_array){ .data = vector.data, .count = vector.count };
}

/* 0 for a refusal that has been listed: the file is refused at its end, for all of them. */
static inline int reader_go_on(const struct reader *reader, int err)
{
	return err == -ENOTSUP && reader->importer.refusals.length ? 0 : err;
}

/*
 * Accounts for bytes of the file that are about to be walked or copied. Tables may share their
 * parts, so without this a small file could ask for quadratic time and memory.
 */
int reader_spend(struct reader *reader, size_t bytes);

/* Gives the number of the graph that the subgraph is, or will be, read into. */
int reader_graph(struct reader *reader, int64_t subgraph, int32_t *graph);

/* Bytes that a table holds in a vector, or else names by offset and size in two other fields. */
int reader_bytes(struct reader *reader, struct fb_table table, int vector_field, int offset_field,
		 const void **data, size_t *bytes);

int reader_read_levels(struct reader *reader, struct fb_table table,
		       struct source_sparsity *sparsity);
int reader_import_operator(struct reader *reader, struct fb_table table);
int reader_read_decomposition(struct reader *reader, const struct imported_operator *composite,
			      int64_t subgraph);

/* Lists the signatures, and finds the wanted one or else the first of subgraph 0, if any. */
int reader_find_signature(struct reader *reader, struct fb_vector signatures, const char *wanted,
			  struct fb_table *found);
int64_t signature_subgraph(struct fb_table signature);

/* Gives the signature's names to the inputs and outputs of the graph that has just been read. */
int reader_apply_signature(struct reader *reader, struct fb_table signature);

/* Those of struct importer_ops. */
int reader_read_tensor(struct importer *importer, uint32_t number, struct source_tensor *source);
int reader_read_sparsity(struct importer *importer, uint32_t number,
			 struct source_sparsity *sparsity);
int reader_read_options(struct importer *importer, const struct source_operator *source,
			const struct operator_schema *schema, struct option_value *values);
int reader_add_tensor(struct importer *importer, const struct tensor *like, struct tensor **added);
int reader_add_operator(struct importer *importer, const struct imported_operator *imported);
int reader_add_composite(struct importer *importer, const struct source_operator *source,
			 const struct imported_operator *composite);
int reader_add_case(struct importer *importer, const struct imported_operator *imported,
		    struct source_array subgraphs);

#endif
