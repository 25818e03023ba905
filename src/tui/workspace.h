/*
 * What the screen shows: the history of queries, the analysis of the present one, and the views.
 * Only the view that is shown has rows. The others keep their cursor, order and open rows.
 */
#ifndef TPROF_TUI_WORKSPACE_H
#define TPROF_TUI_WORKSPACE_H

#include "tui/analysis_job.h"
#include "tui/footer.h"
#include "views/heading.h"
#include "views/view_options.h"

enum {
    FEWEST_COLUMNS = 40,
    FEWEST_ROWS = 9,
    /* The source, the tabs, the columns' heading; the detail line and the footer. */
    FIXED_ROWS = 5,
};

struct workspace {
    struct profile *profile;
    struct footer *footer; /* where failures are told */

    /* Runs the screen until the descriptor is readable. False if the user gives up before that. */
    bool (*wait)(struct tui *tui, int descriptor);
    struct tui *tui;
    struct analysis_job *abandoned; /* one that the user gave up on, which may still be running */

    ARRAY(struct query *) queries; /* for undo and redo */
    uint32_t present;
    struct analysis *analysis;
    struct incomplete_stacks incomplete;

    struct display display;
    ARRAY(struct view) views; /* as view_type_at numbers them */
    struct view *view;
    struct view *previous_view; /* what a view of one function leads back to */
    struct position chosen;     /* where the user last put a cursor; it goes along to other views */
};

/* Set the first four fields and `display` before. Only showing needs a terminal. */
void workspace_init(struct workspace *work, const struct query *query);
bool workspace_analyse_first(struct workspace *work, struct error *error);
void workspace_show_first(struct workspace *work, const struct view_options *options);
void workspace_free(struct workspace *work);

static inline struct query *workspace_query(const struct workspace *work)
{
    return work->queries.items[work->present];
}

/* Waits for an abandoned job. Call it before the profile is changed. */
void workspace_settle(struct workspace *work);

/* Makes the analysis and the rows anew after a change of the profile. */
void workspace_refresh(struct workspace *work);

/* Makes only the rows anew, for the terminal's present size. */
void workspace_rebuild(struct workspace *work);

/* Gives the view this many rows of the screen. */
void workspace_set_height(struct workspace *work, unsigned height);

/* Makes a copy of the present query, for workspace_adopt to take over, or to be discarded. */
struct query *workspace_draft(const struct workspace *work);
bool workspace_adopt(struct workspace *work, struct query *query, struct error *error);
void workspace_discard(struct query *query);

/* Adopts, and tells the user if that fails. */
void workspace_change(struct workspace *work, struct query *query);

/* Undo for -1 and redo for 1. */
void workspace_step_history(struct workspace *work, int step);

/* Takes over the pattern, which may be NULL. A search is no step of the history. */
bool workspace_search(struct workspace *work, struct pattern *pattern, struct error *error);

/* Whether the view is the one shown, or this source has data for it. */
bool workspace_has_tab(const struct workspace *work, const struct view *view);
void workspace_show(struct workspace *work, struct view *view);

enum effect workspace_act(struct workspace *work, enum action action);

/* A click chooses; a click on what is chosen opens it, or else zooms to it. */
void workspace_click(struct workspace *work, uint32_t row, int column);

/* The function under the cursor; or NO_INDEX, and the user is told. */
function_id workspace_function(struct workspace *work);

#endif
