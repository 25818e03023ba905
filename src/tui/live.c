#include "tui/live.h"

#include "base/i18n.h"
#include "base/units.h"

#include <poll.h>
#include <sys/param.h>

enum { QUICK_REFRESHES = 3, BACKLOG_QUIET_MS = 20, BACKLOG_NS = NS_PER_SECOND / 2 };

const char *live_status_word(const struct live *live)
{
    if (live->frozen)
        return _("frozen");
    if (live->status == TUI_ENDED)
        return _("ended");
    if (live->status == TUI_STOPPED)
        return _("done");
    return live->status == TUI_STATIC ? NULL : _("live");
}

/* Once a second, and never for more than a fifth of the time. */
void live_refresh(struct live *live, struct workspace *work)
{
    const int64_t began = units_now();
    const struct query *query = workspace_query(work);

    if (work->profile->origin.sampled && live->status != TUI_STATIC) {
        live->coarsener.budget = coarsen_live_budget(work->profile);
        live->coarsener.seam = selection_clock_time(work->profile, query->scope.from);
        coarsen(&live->coarsener, work->profile);
    }
    live->stale = false;
    workspace_refresh(work);
    memory_return_spare();

    const int64_t pause = live->refreshes++ < QUICK_REFRESHES ? NS_PER_SECOND / 3 : NS_PER_SECOND;
    live->next_refresh = began + MAX(pause, 5 * (units_now() - began));
}

void live_pace(struct live *live, uint64_t bytes, size_t cells)
{
    enum { BYTES_A_SECOND = 3400, FOR_CELLS = 80 * 24 };
    const int64_t allowed = (int64_t)(BYTES_A_SECOND * MAX(cells, FOR_CELLS) / FOR_CELLS);

    /* The first drawing is all of the screen, and says nothing of the later ones. */
    if (live->refreshes > 1)
        live->next_refresh = MAX(live->next_refresh,
                                 units_now() + units_scale((int64_t)bytes, NS_PER_SECOND, allowed));
}

/* A pipe that never runs dry has no end to its backlog, so the wait for that is short. */
bool live_drop_backlog(struct live *live, struct workspace *work, int descriptor)
{
    struct pollfd source = {descriptor, POLLIN, 0};

    if (!live->drop_backlog)
        return false;
    profile_restart(work->profile);
    live->stale = true;
    live->drop_backlog =
        units_now() < live->restarted + BACKLOG_NS && poll(&source, 1, BACKLOG_QUIET_MS) > 0;
    return live->drop_backlog;
}

/* The ranges of time in every query would mean other moments afterwards. */
void live_restart(struct live *live, struct workspace *work)
{
    for (uint32_t i = 0; i < work->queries.count; i++) {
        struct query *query = work->queries.items[i];
        query->scope.from = 0;
        query->scope.to = OPEN_END;
        query->has_base_scope = false;
    }
    workspace_settle(work);
    profile_restart(work->profile);
    live->coarsener.left = 0;
    live->restarted = units_now();
    live->refreshes = 0;
    live->next_refresh = 0;
    live->drop_backlog = live->frozen && live->status == TUI_STREAMING;
    live->frozen = false;
    live->stale = false;
    workspace_refresh(work);
}
