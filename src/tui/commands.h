/* What the keys do. Each takes the argument from its row of the table in keys.c. */
#ifndef TPROF_TUI_COMMANDS_H
#define TPROF_TUI_COMMANDS_H

#include "tui/app.h"

typedef void command(struct tui *tui, int argument);

/* navigate.c */
command command_act, command_wheel, command_back, command_view, command_next_view, command_source;
command command_sort, command_figures, command_state_bars, command_colours, command_step_threshold,
    command_type_threshold;
command command_repaint, command_quit;

/* search.c */
command command_search, command_search_function, command_match;

/* filter.c */
command command_transform, command_transform_by_pattern, command_history, command_metric;
command command_time, command_base, command_freeze, command_restart;

/* thread_picker.c */
command command_threads;

/* share.c */
command command_copy, command_save, command_show_command;
void command_copy_text(struct tui *tui, struct span text);

/* details.c */
command command_details;

/* keys.c */
command command_help;

#endif
