/* The strings, mappings, functions and locations of a pprof file, each written on first use. */
#ifndef TPROF_EXPORT_PPROF_CODE_H
#define TPROF_EXPORT_PPROF_CODE_H

#include "base/buffer.h"
#include "model/profile.h"

/* The fields of a pprof function, as indexes of strings. */
struct pprof_function_row {
    uint32_t name, system_name, file;
};

/* The innermost location of a stack: its last frames, back to one that was not inlined. */
struct pprof_step {
    uint32_t location; /* zero until it is known */
    stack_id caller;
};

struct pprof_code {
    const struct profile *profile;
    struct buffer *out; /* gets whole fields of the profile */

    struct string_pool strings;
    struct index_list string_indexes, mapping_ids; /* by row of the profile; zero until written */
    uint32_t mapping_count, location_count;
    ARRAY(struct pprof_function_row) functions;
    struct hash_index function_index;
    struct trie chains; /* the frames of locations that have several, innermost first */
    struct index_list location_of_frame, location_of_chain; /* zero until written */
    ARRAY(struct pprof_step) steps;                         /* by stack */
    struct buffer message, line;
};

void pprof_code_init(struct pprof_code *code, const struct profile *profile, struct buffer *out);
void pprof_code_free(struct pprof_code *code);

/* The index in the file of any text, or of one of the profile's strings. */
uint32_t pprof_code_text(struct pprof_code *code, const char *text);
uint32_t pprof_code_string(struct pprof_code *code, string_id string);

/* Appends the stack's locations as packed numbers, innermost first. */
void pprof_code_add_stack(struct pprof_code *code, stack_id stack, struct buffer *packed);

#endif
