#include "views/lock_names.h"

#include "analysis/lock_stack.h"
#include "base/i18n.h"
#include "views/draw/shorten.h"
#include "views/figures.h"

#include <inttypes.h>

/* A wait is a time; but in a core file or a thread dump it is a number of threads. */
static bool counts_threads(const struct view *view)
{
    const struct profile *profile = view->analysis->profile;

    return view->analysis->wall < profile->metrics.count &&
           span_is(profile_span(profile, profile->metrics.items[view->analysis->wall].unit),
                   UNIT_COUNT);
}

void lock_names_add(struct buffer *out, const struct profile *profile, lock_id lock)
{
    const struct lock *row = &profile->locks.rows.items[lock];

    if (row->name != EMPTY_STRING)
        buffer_add(out, profile_span(profile, row->name));
    else
        buffer_printf(out, "0x%" PRIx64, row->address);
}

/* On the screen a function's name may take part of a line. The result lasts as long as `room`. */
static const char *fitted(struct buffer *room, const struct view *view, const char *name)
{
    if (view->display->medium != MEDIUM_SCREEN)
        return name;
    shorten(room, span_of(name), view->display->width * 2 / 5,
            display_glyph(view->display, GLYPH_ELLIPSIS));
    return buffer_text(room);
}

/* This is a name, in JSON too, and so is not translated. */
void lock_names_add_placed(struct buffer *out, const struct view *view,
                           const struct lock_entry *entry)
{
    const struct profile *profile = view->analysis->profile;
    struct buffer room = {0};

    lock_names_add(out, profile, entry->lock);
    if (profile->locks.rows.items[entry->lock].name == EMPTY_STRING &&
        entry->first_waited_in != EMPTY_STRING)
        buffer_printf(out, " in %s",
                      fitted(&room, view, profile_text(profile, entry->first_waited_in)));
    buffer_free(&room);
}

/* The name of the party's threads, if they have one that the program gave them. */
static const char *given_name(const struct profile *profile, const struct lock_party *party)
{
    const struct thread *thread = &profile->threads.items[party->thread];

    if (party->mixed || thread->name == EMPTY_STRING ||
        thread->name == profile_process_name(profile, party->thread))
        return NULL;
    return profile_text(profile, thread->name);
}

/* A holder without a name goes by the function that called the one it was in. */
static void name_holder(const struct analysis *analysis, const struct lock_party *party,
                        const char **who, const char **where)
{
    const struct profile *profile = analysis->profile;
    struct lock_stack stack = {0};

    lock_stack_read(&stack, analysis, party->thread, party->stack);
    const char *own = profile_function_name(profile, party->own);
    *who = given_name(profile, party);
    *where = own;
    if (stack.own_caller == NO_INDEX && stack.own + 1 < stack.frames.count &&
        (!*who || strcmp(*who, own) == 0)) {
        *who = own;
        *where =
            profile_function_name(profile, lock_stack_function(&stack, profile, stack.own + 1));
    } else if (!*who && stack.own_caller != NO_INDEX) {
        *who =
            profile_function_name(profile, lock_stack_function(&stack, profile, stack.own_caller));
    } else if (!*who) {
        *who = _("its holder");
    }
    ARRAY_FREE(&stack.frames);
}

void lock_names_add_blame(struct buffer *out, const struct view *view,
                          const struct lock_blame *blame)
{
    const struct profile *profile = view->analysis->profile;
    const char *waiter = given_name(profile, &blame->parties[WAITERS]), *holder, *place;
    struct buffer lock = {0}, rooms[3] = {0};

    if (!waiter)
        waiter = profile_function_name(profile, blame->parties[WAITERS].own);
    name_holder(view->analysis, &blame->parties[HOLDERS], &holder, &place);
    lock_names_add(&lock, profile, blame->lock);
    waiter = fitted(&rooms[0], view, waiter);
    holder = fitted(&rooms[1], view, holder);
    place = fitted(&rooms[2], view, place);
    if (counts_threads(view))
        buffer_printf(out, _("%s waits for %s while %s is in %s"), waiter, buffer_text(&lock),
                      holder, place);
    else
        buffer_printf(out, _("%s waited %s for %s while %s was in %s"), waiter,
                      figure_wall(view, SIDE_NOW, blame->wait).text, buffer_text(&lock), holder,
                      place);
    for (size_t i = 0; i < COUNT_OF(rooms); i++)
        buffer_free(&rooms[i]);
    buffer_free(&lock);
}

lock_id lock_names_held(const struct profile *profile, struct deadlock deadlock, uint32_t index)
{
    const uint32_t before = (index + deadlock.count - 1) % deadlock.count;

    return profile->locks.deadlocks.items[deadlock.first + before].wants;
}

static void add_thread(struct buffer *out, const struct profile *profile, thread_id thread)
{
    const struct thread *row = &profile->threads.items[thread];

    buffer_printf(out, "%s (%" PRId64 ")", profile_text(profile, row->name), row->tid);
}

void lock_names_add_link(struct buffer *out, const struct profile *profile,
                         struct deadlock deadlock, uint32_t index)
{
    const struct lock *locks = profile->locks.rows.items;
    const struct deadlock_link *link = &profile->locks.deadlocks.items[deadlock.first + index];
    const lock_id held = lock_names_held(profile, deadlock, index);
    struct buffer thread = {0}, holds = {0}, wants = {0};

    add_thread(&thread, profile, link->thread);
    lock_names_add(&holds, profile, held);
    lock_names_add(&wants, profile, link->wants);
    const char *who = buffer_text(&thread), *what = buffer_text(&wants);
    const bool joins = locks[link->wants].kind == LOCK_JOIN;
    if (locks[held].kind == LOCK_JOIN)
        buffer_printf(out,
                      joins ? _("%s cannot end, for it waits for %s to end")
                            : _("%s cannot end, for it wants %s"),
                      who, what);
    else
        buffer_printf(
            out, joins ? _("%s holds %s and waits for %s to end") : _("%s holds %s and wants %s"),
            who, buffer_text(&holds), what);
    buffer_free(&thread);
    buffer_free(&holds);
    buffer_free(&wants);
}

bool lock_names_add_banner(const struct profile *profile, struct buffer *out)
{
    enum { NAMED_THREADS = 2 };
    struct buffer names = {0};
    unsigned long threads = 0;

    for (struct deadlock deadlock = {0}; locks_next_deadlock(&profile->locks, &deadlock);)
        for (uint32_t index = 0; index < deadlock.count; index++) {
            if (threads++ > NAMED_THREADS)
                continue;
            buffer_add_text(&names, names.length ? ", " : "");
            if (threads > NAMED_THREADS)
                buffer_add_text(&names, "...");
            else
                add_thread(&names, profile,
                           profile->locks.deadlocks.items[deadlock.first + index].thread);
        }
    if (threads)
        buffer_printf(out,
                      ngettext("Deadlock of %lu thread: %s; see the locks view",
                               "Deadlock of %lu threads: %s; see the locks view", threads),
                      threads, buffer_text(&names));
    buffer_free(&names);
    return threads > 0;
}
