/* The upper part of the locks view: deadlocks, and the locks with their waiters and holders. */
#include "analysis/lock_stack.h"
#include "base/i18n.h"
#include "base/text.h"
#include "views/figures.h"
#include "views/lock_names.h"
#include "views/locks/sheet.h"
#include "views/names.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    MARGIN = FIGURE_WIDTH + 2, /* past the time */
    INDENT = 2,
    KIND_WIDTH = 10,
    USUAL_LOCKS = 10, /* more than these are shown only if they reach the threshold */
    USUAL_BLAMES = 3,
    USUAL_PARTIES = 5,
    HEAVIEST_WAITS = 3,
    OPEN_LOCKS = 3, /* on the screen, at first */
};

static bool is_on_screen(const struct view *view)
{
    return view->display->medium == MEDIUM_SCREEN;
}

static bool is_large(const struct view *view, int64_t part, int64_t whole)
{
    return (double)part * 100 >= (double)whole * view->analysis->query->threshold;
}

static void add_wait(struct line *line, const struct view *view, enum ink ink, int64_t wait)
{
    line_add_right(line, ink, figure_wall(view, SIDE_NOW, wait).text, FIGURE_WIDTH);
    line_add(line, INK_PLAIN, "  ");
}

static void add_frames(struct view *view, const struct lock_stack *stack, size_t margin)
{
    for (uint32_t place = 0; place < stack->frames.count; place++) {
        struct sheet_row *row = lock_sheet_add(view, place);
        row->frame = stack->frames.items[place];
        line_pad(&row->line, margin);
        names_add_frame(&row->line, view, row->frame, line_room(&row->line));
    }
}

/* As much as fits of the program's own part of a stack, and the call that it made. */
static void add_path(struct line *line, const struct view *view, const struct lock_stack *stack)
{
    enum { JOINT = 3, MOST_FRAMES = 12 };
    const frame_id *frames = stack->frames.items;
    const uint32_t last = MIN(stack->own + 1, stack->frames.count - 1);
    uint32_t first = last;
    size_t width = JOINT + names_brief_width(view, frames[last]);

    for (; first > stack->outermost; first--) {
        width += JOINT + names_brief_width(view, frames[first - 1]);
        if ((width > line_room(line) || last - first >= MOST_FRAMES) && first <= stack->own)
            break;
    }
    if (first > stack->outermost)
        line_printf(line, INK_DIM, "%s ", display_glyph(view->display, GLYPH_ELLIPSIS));
    for (uint32_t place = first; place <= last; place++) {
        if (place > first)
            line_printf(line, INK_DIM, " %s ", display_glyph(view->display, GLYPH_CALLS));
        names_add_frame(line, view, frames[place], names_brief_width(view, frames[place]));
    }
}

/* Deadlocks */

static void add_link(struct view *view, struct deadlock deadlock, uint32_t index)
{
    const struct profile *profile = view->analysis->profile;
    const struct deadlock_link *link = &profile->locks.deadlocks.items[deadlock.first + index];
    struct sheet_row *row = lock_sheet_add(view, index);
    struct lock_stack stack = {0};
    struct buffer sentence = {0};

    lock_stack_read_whole(&stack, view->analysis, link->stack);
    row->frame = stack.frames.items[stack.own];
    line_pad(&row->line, INDENT);
    const bool open = lock_sheet_enter(view, !is_on_screen(view));
    lock_names_add_link(&sentence, profile, deadlock, index);
    line_add_span(&row->line, INK_BOLD, buffer_span(&sentence));
    if (open) {
        add_frames(view, &stack, 3 * INDENT);
        lock_sheet_leave(view);
    } else {
        row = lock_sheet_add(view, deadlock.count + index);
        row->frame = stack.frames.items[stack.own];
        line_pad(&row->line, 3 * INDENT);
        add_path(&row->line, view, &stack);
    }
    buffer_free(&sentence);
    ARRAY_FREE(&stack.frames);
}

static void add_deadlock(struct view *view, struct deadlock deadlock)
{
    const struct profile *profile = view->analysis->profile;
    const int64_t since = profile->locks.deadlocks.items[deadlock.first].since;
    struct line *line = &lock_sheet_add(view, hash_pair(1, deadlock.first))->line;
    const bool open = lock_sheet_enter(view, true);

    if (profile->end <= since)
        line_printf(line, INK_WARNING,
                    ngettext("Deadlock of %" PRIu32 " thread", "Deadlock of %" PRIu32 " threads",
                             deadlock.count),
                    deadlock.count);
    else
        line_printf(line, INK_WARNING,
                    ngettext("Deadlock of %" PRIu32 " thread, seen for %s",
                             "Deadlock of %" PRIu32 " threads, seen for %s", deadlock.count),
                    deadlock.count, figure_time(profile, profile->end - since).text);
    if (!open)
        return;
    for (uint32_t index = 0; index < deadlock.count; index++)
        add_link(view, deadlock, index);
    lock_sheet_leave(view);
}

/* Waiters and holders */

static void add_party(struct view *view, enum lock_side side, const struct lock_party *party)
{
    const struct analysis *analysis = view->analysis;
    struct sheet_row *row = lock_sheet_add(view, hash_pair(1 + side, party->stack));
    struct lock_stack stack = {0};

    lock_stack_read(&stack, analysis, party->thread, party->stack);
    row->frame = stack.frames.items[stack.own];
    add_wait(&row->line, view, INK_DIM, party->wait);
    line_pad(&row->line, MARGIN + INDENT);
    const bool open = is_on_screen(view) && lock_sheet_enter(view, false);
    line_printf(&row->line, INK_DIM, "%s  ", side == WAITERS ? _("waiter") : _("holder"));
    if (!party->mixed && analysis->query->grouping == GROUP_NONE)
        line_printf(
            &row->line, INK_BOLD, "%s: ",
            profile_text(analysis->profile, analysis->profile->threads.items[party->thread].name));
    add_path(&row->line, view, &stack);
    if (open) {
        add_frames(view, &stack, MARGIN + 3 * INDENT);
        lock_sheet_leave(view);
    }
    ARRAY_FREE(&stack.frames);
}

static void add_parties(struct view *view, const struct lock_entry *entry, enum lock_side side)
{
    const struct lock_sheet *sheet = view->state;
    const struct lock_range range = entry->parties[side];
    bool all = view->analysis->query->threshold == 0;

    for (uint32_t index = 0; index < range.count; index++) {
        const struct lock_party *party = &sheet->ranking.parties[side].items[range.first + index];
        const bool minor = index >= USUAL_PARTIES || !is_large(view, party->wait, entry->sampled);
        if (!all && minor && index + 1 < range.count &&
            !(all = lock_sheet_add_more(view, side, MARGIN + INDENT, range.count - index)))
            return;
        add_party(view, side, party);
    }
}

static void add_blames(struct view *view, const struct lock_entry *entry)
{
    const struct lock_sheet *sheet = view->state;
    struct buffer sentence = {0};

    for (uint32_t index = 0; index < MIN(entry->blames.count, USUAL_BLAMES); index++) {
        const struct lock_blame *blame = &sheet->ranking.blames.items[entry->blames.first + index];
        if (index > 0 && blame->wait < entry->sampled / 10)
            break;
        buffer_clear(&sentence);
        lock_names_add_blame(&sentence, view, blame);
        lock_sheet_add_sentence(view, index, MARGIN + INDENT, INK_PLAIN, buffer_span(&sentence));
    }
    buffer_free(&sentence);
}

/* Locks */

static void add_remarks(struct line *line, const struct view *view, const struct lock_entry *entry)
{
    const struct lock_figures *counted = &entry->counted;
    const int64_t pid = view->analysis->profile->locks.rows.items[entry->lock].pid;
    struct buffer text = {0};

    if (((const struct lock_sheet *)view->state)->spans_processes && pid != NO_TASK &&
        !view->analysis->selection.compared) {
        line_add(line, INK_PLAIN, "  ");
        line_printf(line, INK_DIM, _("pid %" PRId64), pid);
    }
    if (view->analysis->selection.compared)
        buffer_printf(&text, _("before %s"), figure_wall(view, SIDE_BASE, entry->base).text);
    else if (counted->calls)
        buffer_printf(&text, _("longest %s"), units_duration((double)counted->longest).text);
    if (text.length && text_width(buffer_span(&text)) + 2 <= line_room(line))
        line_printf(line, INK_DIM, "  %s", buffer_text(&text));
    buffer_free(&text);
}

static void add_lock(struct view *view, uint32_t index, bool usually_open)
{
    const struct profile *profile = view->analysis->profile;
    const struct lock_entry *entry =
        &((struct lock_sheet *)view->state)->ranking.entries.items[index];
    struct sheet_row *row = lock_sheet_add(view, entry->lock);
    struct buffer name = {0};

    row->entry = index;
    add_wait(&row->line, view, INK_PLAIN, entry->wait);
    const bool open = entry->parties[WAITERS].count && lock_sheet_enter(view, usually_open);
    line_pad(&row->line, is_on_screen(view) ? MARGIN + INDENT : MARGIN);
    line_add_left(&row->line, INK_DIM, lock_kind_name(profile->locks.rows.items[entry->lock].kind),
                  KIND_WIDTH);
    lock_names_add_placed(&name, view, entry);
    line_add_span(&row->line, INK_BOLD, buffer_span(&name));
    buffer_free(&name);
    add_remarks(&row->line, view, entry);
    if (!open)
        return;
    add_blames(view, entry);
    add_parties(view, entry, WAITERS);
    add_parties(view, entry, HOLDERS);
    lock_sheet_leave(view);
}

static void add_locks(struct view *view, enum lock_class group, struct lock_range range)
{
    const struct lock_ranking *ranking = &((struct lock_sheet *)view->state)->ranking;
    const uint32_t top = view->analysis->query->top;
    bool all = false;

    for (uint32_t rank = 0; rank < range.count; rank++) {
        const bool large =
            is_large(view, ranking->entries.items[range.first + rank].wait, ranking->totals[group]);
        const bool minor = top ? rank >= top : rank >= USUAL_LOCKS && !large;
        if (!all && minor && !(all = lock_sheet_add_more(view, 0, MARGIN, range.count - rank)))
            return;
        add_lock(view, range.first + rank,
                 large &&
                     (!is_on_screen(view) || (group == CLASS_CONTENTION && rank < OPEN_LOCKS)));
    }
}

/* The entries of a class on which there was any wait. */
static struct lock_range waited_on(const struct view *view, enum lock_class group)
{
    const struct lock_ranking *ranking = &((struct lock_sheet *)view->state)->ranking;
    const struct lock *locks = view->analysis->profile->locks.rows.items;
    struct lock_range range = {0};

    for (uint32_t index = 0; index < ranking->entries.count; index++) {
        const struct lock_entry *entry = &ranking->entries.items[index];
        if (lock_class_of(locks[entry->lock].kind) < group)
            range.first++;
        else if (lock_class_of(locks[entry->lock].kind) == group && (entry->wait || entry->base))
            range.count++;
    }
    return range;
}

/* Where threads slept longest, on whatever: by node, with one sample that stands for each. */
static uint32_t find_heaviest_waits(const struct analysis *analysis,
                                    struct lock_party heaviest[static HEAVIEST_WAITS])
{
    const struct profile *profile = analysis->profile;
    const metric_id offcpu = profile_find_metric(profile, METRIC_OFFCPU);
    const uint32_t nodes = offcpu == NO_INDEX ? 0 : tree_size(&analysis->tree);
    struct lock_party *parties = memory_zeroed(nodes, sizeof *parties);
    uint32_t count = 0;

    for (sample_id id = 0; nodes && id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];
        const struct context *context = &profile->contexts.items[sample->context];
        const node_id node = analysis_node(analysis, sample->thread, sample->stack);
        const int64_t wait = analysis_weight(analysis, SIDE_NOW, id, offcpu);
        if (node == NO_INDEX || wait == 0 || context->state == STATE_RUNNABLE)
            continue;
        if (parties[node].wait == 0)
            parties[node] = (struct lock_party){.thread = sample->thread, .stack = sample->stack};
        parties[node].mixed |= profile->threads.items[sample->thread].name !=
                               profile->threads.items[parties[node].thread].name;
        parties[node].wait += wait;
    }
    for (; nodes && count < HEAVIEST_WAITS; count++) {
        struct lock_party *most = parties;
        for (node_id node = 1; node < nodes; node++)
            most = parties[node].wait > most->wait ? &parties[node] : most;
        if (most->wait == 0)
            break;
        heaviest[count] = *most;
        most->wait = 0;
    }
    free(parties);
    return count;
}

/* A lock that tprof does not know may still be fought over, so it says what it looked for. */
static void add_no_contention(struct view *view)
{
    struct lock_party heaviest[HEAVIEST_WAITS];
    const uint32_t count = find_heaviest_waits(view->analysis, heaviest);

    line_add(&lock_sheet_add(view, CLASS_CONTENTION)->line, INK_TITLE,
             _("No wait was seen on a mutex or rwlock that tprof knows."));
    lock_sheet_add_sentence(
        view, hash_pair(4, 0), INDENT, INK_DIM,
        span_of(_("A lock that a program or a runtime makes for itself, as PostgreSQL and Go do, "
                  "looks like any other wait, or uses CPU.")));
    if (profile_find_metric(view->analysis->profile, METRIC_GOROUTINES) != NO_INDEX)
        lock_sheet_add_sentence(
            view, hash_pair(4, 1), INDENT, INK_PLAIN,
            span_of(_("Goroutines that wait for a mutex are in the metric goroutines.")));
    if (count == 0)
        return;

    struct line *line = &lock_sheet_add(view, hash_pair(4, UINT32_MAX))->line;
    const bool open = lock_sheet_enter(view, true);
    line_add(line, INK_TITLE, _("The heaviest waits of any kind"));
    if (!open)
        return;
    for (uint32_t i = 0; i < count; i++)
        add_party(view, WAITERS, &heaviest[i]);
    lock_sheet_leave(view);
}

static void add_class(struct view *view, enum lock_class group)
{
    static const char *const titles[CLASS_COUNT] = {
        [CLASS_CONTENTION] = N_("Contention"),
        [CLASS_OTHER] = N_("Other waits: barriers, semaphores and bare futexes"),
        [CLASS_IDLE] = N_("Idle waits: conditions and joins"),
    };
    const struct lock_sheet *sheet = view->state;
    const struct lock_range range = waited_on(view, group);

    if (range.count == 0) {
        if (group == CLASS_CONTENTION)
            add_no_contention(view);
        return;
    }

    struct line *line = &lock_sheet_add(view, group)->line;
    const bool open = lock_sheet_enter(view, true);
    line_add(line, INK_TITLE, _(titles[group]));
    line_printf(line, INK_DIM, "  %s",
                figure_wall(view, SIDE_NOW, sheet->ranking.totals[group]).text);
    if (!open)
        return;
    add_locks(view, group, range);
    lock_sheet_leave(view);
}

void lock_waits_lay_out(struct view *view)
{
    const struct lock_tables *locks = &view->analysis->profile->locks;

    for (struct deadlock deadlock = {0}; locks_next_deadlock(locks, &deadlock);)
        add_deadlock(view, deadlock);
    for (enum lock_class group = 0; group < CLASS_COUNT; group++)
        add_class(view, group);
}
