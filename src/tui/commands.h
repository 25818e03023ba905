/* What the keys do. Each takes the argument from its row of the table in keys.c. */
#ifndef TPROF_TUI_COMMANDS_H
#define TPROF_TUI_COMMANDS_H

#include "tui/live.h"
#include "tui/overlay.h"

/* What Esc at the search prompt goes back to. */
struct search_undo {
    struct pattern *pattern;
    struct position position;
};

/* The parts of the screen. Each is changed through the functions of its own header. */
struct tui {
    struct workspace work;
    struct live live;
    struct footer footer;
    struct overlay overlay;
    struct busy *busy;
    struct search_undo search_undo;
    const char *source_words, *command_words; /* as in tui_setup */
    bool offers_memory, wants_memory;
    bool quitting;
};

typedef void command(struct tui *tui, int argument);

/* navigate.c */
command command_act, command_wheel, command_back, command_view, command_next_view;
command command_sort, command_figures, command_state_bars, command_colours, command_upright,
    command_workers, command_step_threshold, command_type_threshold;
command command_repaint, command_quit;

/* search.c */
command command_search, command_search_function, command_match;

/* filter.c */
command command_transform, command_transform_by_pattern, command_history, command_memory,
    command_metric;
command command_time, command_base, command_freeze, command_restart, command_native;

/* view_picker.c */
command command_pick_view;

/* thread_picker.c */
command command_threads;

/* save.c */
command command_copy, command_save, command_show_command;

/* details.c */
command command_details;

#endif
