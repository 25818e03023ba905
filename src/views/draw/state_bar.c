#include "views/draw/state_bar.h"

#include "base/i18n.h"

#include <math.h>

static const struct {
    const char *symbols[2], *faint[2]; /* in UTF-8 and in ASCII */
    enum ink ink;
    const char *name;
} groups[STATE_GROUP_COUNT] = {
    [STATES_RUNNING] = {{"█", "#"}, {"█", "#"}, INK_RUNNING, N_("running")},
    [STATES_RUNNABLE] = {{"▒", "+"}, {"░", ":"}, INK_RUNNABLE, N_("runnable")},
    [STATES_DISK] = {{"D", "D"}, {"d", "d"}, INK_DISK, N_("uninterruptible")},
    [STATES_SLEEPING] = {{"·", "."}, {"·", "."}, INK_SLEEPING, N_("sleeping")},
    [STATES_STOPPED] = {{"T", "T"}, {"t", "t"}, INK_STOPPED, N_("stopped")},
    [STATES_UNKNOWN] = {{"?", "?"}, {"?", "?"}, INK_DIM, N_("unknown")},
};

void state_bar_add_shade(struct line *line, const struct display *display, enum state_group group,
                         bool faint)
{
    line_add(line, groups[group].ink,
             (faint ? groups[group].faint : groups[group].symbols)[display->ascii]);
}

void state_bar_add_cell(struct line *line, const struct display *display, enum state_group group)
{
    state_bar_add_shade(line, display, group, false);
}

void state_bar_add(struct line *line, const struct display *display,
                   const struct state_times *times, size_t width)
{
    const size_t end = line->width + width;
    const int64_t sum = state_times_sum(times);
    int64_t so_far = 0;
    size_t filled = 0;

    for (enum state_group group = 0; sum > 0 && group < STATE_GROUP_COUNT; group++) {
        so_far += times->of[group];
        for (; filled < (size_t)lround((double)so_far / (double)sum * (double)width); filled++)
            state_bar_add_cell(line, display, group);
    }
    line_pad(line, end);
}

void state_bar_add_legend(struct line *line, const struct display *display)
{
    for (enum state_group group = 0; group < STATES_UNKNOWN; group++) {
        state_bar_add_cell(line, display, group);
        line_printf(line, INK_DIM, " %s  ", _(groups[group].name));
    }
}

void state_bar_add_shares(struct line *line, const struct display *display,
                          const struct state_times *times)
{
    const double sum = (double)state_times_sum(times);
    struct state_times left = *times;

    for (;;) {
        enum state_group largest = 0;
        for (enum state_group group = 0; group < STATE_GROUP_COUNT; group++)
            if (left.of[group] > left.of[largest])
                largest = group;
        if (left.of[largest] <= 0 || 100 * (double)left.of[largest] < 0.05 * sum)
            return;
        state_bar_add_cell(line, display, largest);
        line_printf(line, INK_PLAIN, " %s %.1f%%  ", _(groups[largest].name),
                    100 * (double)left.of[largest] / sum);
        left.of[largest] = 0;
    }
}
