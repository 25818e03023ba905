/* A pprof file's strings, mappings, functions and locations, turned into frames on first use. */
#ifndef TPROF_IMPORT_PPROF_TABLES_H
#define TPROF_IMPORT_PPROF_TABLES_H

#include "base/map.h"
#include "base/protobuf.h"
#include "model/profile.h"

/* Rows by the id that the file gave them. Most files count from one, which needs no hashing. */
struct pprof_ids {
    uint32_t count;
    uint32_t in_step; /* the first rows, whose ids count from one */
    struct map out_of_step;
};

struct pprof_mapping {
    uint64_t start, limit, file_offset, file, build_id;
};

struct pprof_function {
    uint64_t name, system_name, file;
    string_id plain_name; /* demangled, once it is known that the name says nothing more */
};

struct pprof_line {
    uint64_t function;
    uint32_t number;
    frame_id frame;
};

struct pprof_location {
    uint64_t mapping, address;
    uint32_t first_line, line_count; /* innermost first; at least one */
    bool has_functions, has_frames;
};

/* Set `profile` and zero the rest. */
struct pprof_tables {
    struct profile *profile;
    bool is_recording; /* the file follows tprof's label scheme */
    bool missed;       /* something was asked for that the file has not defined */
    /* A few bytes can refer to a long string or to many inlined calls, any number of times. */
    uint64_t expanded, allowed; /* in bytes; past what is allowed, every string is empty */

    struct map late_metrics; /* of a recording, by the key of the label that has their weights */

    struct index_list strings;
    ARRAY(struct pprof_mapping) mappings;
    ARRAY(struct pprof_function) functions;
    ARRAY(struct pprof_location) locations;
    ARRAY(struct pprof_line) lines;
    struct index_list
        only_frames; /* by location that has one frame and has been used; or NO_INDEX */
    struct pprof_ids mapping_ids, function_ids, location_ids;
};

/* Takes one of the profile's fields, if it is a row of these tables. False if it is damaged. */
bool pprof_tables_add(struct pprof_tables *tables, const struct protobuf_field *field);

/* A string that is missing is empty. */
string_id pprof_tables_string(struct pprof_tables *tables, uint64_t index);

static inline struct span pprof_tables_span(struct pprof_tables *tables, uint64_t index)
{
    return profile_span(tables->profile, pprof_tables_string(tables, index));
}

/* Once the tables are whole, making all frames in order is quicker than each on its first use. */
void pprof_tables_make_frames(struct pprof_tables *tables);

/* Puts the frames of locations on the stack, the last first, and counts them. One that is missing
 * is NAME_UNKNOWN. */
uint32_t pprof_tables_call(struct pprof_tables *tables, const uint64_t *ids, uint32_t count,
                           stack_id *stack);

/* The frame of a location that has just one, once that is made; or NO_INDEX. */
frame_id pprof_tables_only_frame(const struct pprof_tables *tables, uint64_t id);

/* Whether the id of this mapping, function or location is already taken. */
bool pprof_tables_have(const struct pprof_tables *tables, const struct protobuf_field *field);

void pprof_tables_free(struct pprof_tables *tables);

#endif
