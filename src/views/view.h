/*
 * A view is a list of rows made from an analysis, for the screen, a text report or JSON.
 * To add one, write a view_type and put it in the table in view.c.
 */
#ifndef TPROF_VIEWS_VIEW_H
#define TPROF_VIEWS_VIEW_H

#include "analysis/analysis.h"
#include "base/json_writer.h"
#include "views/draw/display.h"
#include "views/draw/line.h"
#include "views/position.h"

/* Those up to ACTION_LAST never change the query. */
enum action {
    ACTION_UP,
    ACTION_DOWN,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_HALF_PAGE_UP,
    ACTION_HALF_PAGE_DOWN,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_TOGGLE,
    ACTION_MORE, /* open a row, or magnify */
    ACTION_LESS,
    ACTION_OPEN_ALL,
    ACTION_CLOSE_ALL,
    ACTION_HOT_PATH,
    ACTION_ZOOM_IN,
    ACTION_ZOOM_OUT,
    ACTION_ZOOM_RESET,
    ACTION_PAN_LEFT,
    ACTION_PAN_RIGHT,
    ACTION_PREVIOUS_THREAD,
    ACTION_NEXT_THREAD,
    ACTION_FIRST_MATCH,
    ACTION_NEXT_MATCH,
    ACTION_PREVIOUS_MATCH,
};

enum effect {
    EFFECT_NONE, /* the view has no use for the action; plain moves are then done for it */
    EFFECT_DONE,
    EFFECT_QUERY,        /* it changed the query */
    EFFECT_TO_TREE,      /* it changed the query, and the result is best seen in the tree */
    EFFECT_SHOW_IN_TREE, /* its position is to be shown in the tree */
};

struct view {
    const struct view_type *type;
    const struct analysis *analysis;
    const struct display *display;
    const char *sort;      /* one of the type's, or NULL for its own choice */
    enum change_mode mode; /* of every figure; rates are for comparisons only */

    uint32_t row_count;    /* set by `build` */
    unsigned panel_height; /* set by `build`, if it has a panel */
    bool overgrown;        /* set by `build`, if a limit kept rows closed */
    bool bottom_up;        /* set by `build`: the first row is drawn last */
    double threshold;      /* in percent: the query's, unless the view raised it to fit */
    /* Set by a tree: the weight of the zoom, and of the stacks in it that match the search. */
    int64_t zoom_total, zoom_matched;
    bool zoom_is_merged; /* the way to the zoom goes through merged recursion */
    function_id subject; /* the one function whose callers are shown, or NO_INDEX */
    uint32_t cursor, top;
    uint64_t cursor_key;
    bool moved; /* the user has placed the cursor, which from then on keeps to its row */
    struct position position; /* what the cursor is on, and what is brought from another view */
    void *state; /* the type's own: state_size bytes, zeroed once and kept across builds */
};

/* Only name, description, build, draw_row and write_row are required. */
struct view_type {
    const char *name;
    const char *description;  /* marked with N_ */
    const char *hints;        /* for the footer, marked with N_: "Enter zoom  Space open" */
    const char *const *sorts; /* ends in NULL */
    size_t state_size;
    bool of_one_function; /* it shows the chosen function, and so has no tab */
    bool uses_threshold;
    bool builds_without_search; /* a search changes only how its rows are drawn */
    bool opens_rows;            /* ACTION_RIGHT opens a row and ACTION_LEFT closes it */
    bool timeless;              /* its rows are the same at whatever times the samples were */
    bool counts_calls;          /* a timeless view that still needs a trace's slices */

    /* Why this source has nothing for the view, translated, or NULL. It must be quick. */
    const char *(*lacks)(const struct analysis *analysis);
    /* Optional: why `build` made no rows, translated, or NULL for the usual reasons. */
    const char *(*why_empty)(const struct view *view);
    /* Makes the rows anew: the analysis, the display, the sort or the threshold has changed. */
    void (*build)(struct view *view);
    /* Frees what `build` made. It runs before every build and at the end, with no analysis. */
    void (*release)(struct view *view);
    /* Frees what is kept across builds. */
    void (*forget)(struct view *view);

    void (*draw_heading)(const struct view *view, struct line *line);
    void (*draw_row)(const struct view *view, uint32_t row, struct line *line);
    /* Lines below the list, and then one that tells all about the cursor's row. */
    void (*draw_panel)(const struct view *view, unsigned index, struct line *line);
    void (*draw_detail)(const struct view *view, struct line *line);

    /* The members beside `rows`, and the items of `rows` that a row stands for, if any. */
    void (*write_members)(const struct view *view, struct json_writer *json);
    void (*write_row)(const struct view *view, uint32_t row, struct json_writer *json);

    /* What a row is, whatever its position, so that the cursor can stay on it across builds. */
    uint64_t (*row_key)(const struct view *view, uint32_t row);
    /* The row's function, or NO_INDEX. It serves the position and the search. */
    function_id (*row_function)(const struct view *view, uint32_t row);
    /* Moves the cursor to view->position, for a view where row_function is not enough. */
    void (*seek)(struct view *view);
    /* Runs before `build` where a seek will follow, for a view that the seek would build anew. */
    void (*expect)(struct view *view, const struct analysis *analysis,
                   const struct position *position);
    /* Follows a change of the search, where that is quicker than a build. */
    void (*search)(struct view *view);
    /* Lays the rows out for a new height, where they depend on it. */
    void (*resize)(struct view *view);
    /* For trees: zooms to a path as position_add_zoom writes it. */
    bool (*zoom_to)(struct view *view, const char *path, struct error *error);
    /* Told of a move of the cursor that it did not make; `column` is that of a click, or -1. */
    void (*moved)(struct view *view, int column);
    /* `query` is a copy of the analysis's, which is adopted on EFFECT_QUERY or EFFECT_TO_TREE. */
    enum effect (*act)(struct view *view, enum action action, struct query *query);
};

extern const struct view_type tree_view, flame_view, functions_view, callers_view, stacks_view,
    threads_view, states_view, slices_view, locks_view, processes_view, waits_view, modules_view,
    chart_view, source_view, asm_view;

/* In the order of their tabs, the tree first; NULL past the last. */
const struct view_type *view_type_at(size_t index);

/* Between that index and the key that shows the view; -1 for any other key. */
char view_key_at(size_t index);
int view_index_of_key(int key);

void view_init(struct view *view, const struct view_type *type, const struct display *display);
void view_free(struct view *view);

/* The analysis must outlive the rows: build again, or release, before it goes. */
void view_build(struct view *view, const struct analysis *analysis);
void view_release(struct view *view);

/* Brings the rows in line with a change of the analysis's search. */
void view_search(struct view *view);

/* Why there are no rows, translated. */
const char *view_why_empty(const struct view *view);

bool view_sorts_by(const struct view *view, const char *sort);

/* The number of rows that the query's --top leaves of `count`. */
uint32_t view_limit(const struct view *view, uint32_t count);

/* The rows of the screen that the list has. */
unsigned view_list_height(const struct view *view);

/* The row that is drawn at this place of the list, counted from its top; it may not exist. */
uint32_t view_row_at(const struct view *view, uint32_t place);

/* Scrolls the cursor into sight, as after a change of height, and notes what it is on. */
void view_settle(struct view *view);

void view_seek(struct view *view, const struct position *position);
void view_click(struct view *view, uint32_t row, int column);
enum effect view_act(struct view *view, enum action action, struct query *query);

#endif
