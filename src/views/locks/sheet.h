/* The rows of the locks view: lines of many shapes, nested, of which some open and close. */
#ifndef TPROF_VIEWS_LOCKS_SHEET_H
#define TPROF_VIEWS_LOCKS_SHEET_H

#include "analysis/lock_calls.h"
#include "analysis/locks.h"
#include "base/units.h"
#include "views/open_rows.h"
#include "views/view.h"

struct sheet_row {
    struct line line;
    uint64_t key;
    uint32_t parent; /* NO_INDEX at the top */
    bool opens, open;
    frame_id frame; /* that the row is about, or NO_INDEX */
    uint32_t entry; /* of the lock that the row belongs to, or NO_INDEX */
};

struct lock_sheet {
    struct lock_ranking ranking;
    struct lock_calls calls;
    bool spans_processes; /* so a name alone may not tell a lock */
    ARRAY(struct sheet_row) rows;
    uint32_t parent; /* of the rows being added */

    struct open_rows opened; /* kept across builds */
};

/* Adds an empty row, good until the next. `name` tells it from its siblings across builds. */
struct sheet_row *lock_sheet_add(struct view *view, uint64_t name);

/*
 * Lets the last row open, and adds the mark for that. If it is open, as it is by default with
 * `usually`, the next rows are its children until lock_sheet_leave.
 */
bool lock_sheet_enter(struct view *view, bool usually);
void lock_sheet_leave(struct view *view);

/* Adds a sentence after a margin; on the screen it takes as many rows as it needs. */
void lock_sheet_add_sentence(struct view *view, uint64_t name, size_t margin, enum ink ink,
                             struct span sentence);

/* Adds a row for the `count` items that a list leaves out. True if they are to be shown. */
bool lock_sheet_add_more(struct view *view, uint64_t name, size_t margin, uint32_t count);

/* "3.8%", or a dash where the whole is zero. */
struct figure lock_sheet_rate(double part, double whole);

/* The parts of the view. */
void lock_waits_lay_out(struct view *view);
void lock_counts_lay_out(struct view *view);
void lock_json_write_members(const struct view *view, struct json_writer *json);
void lock_json_write_row(const struct view *view, uint32_t row, struct json_writer *json);

#endif
