/*
 * Keeps a workspace in step with a profile that grows: when to take more data, when to analyse it
 * again, and what freezing and restarting mean.
 */
#ifndef TPROF_TUI_LIVE_H
#define TPROF_TUI_LIVE_H

#include "model/coarsen.h"
#include "tui/workspace.h"

enum tui_status {
    TUI_STATIC,
    TUI_STREAMING, /* a pipe, to be read as fast as it comes */
    TUI_SAMPLING,  /* a feed, which can wait until the screen wants more */
    TUI_ENDED,     /* the target has ended */
    TUI_STOPPED,   /* sampling has ended, and the target goes on */
};

/* A zeroed one is static. */
struct live {
    enum tui_status status;
    bool frozen;
    bool stale; /* the profile has changed, so the analysis and the rows must not be used */
    int64_t next_refresh;
    unsigned refreshes;
    struct coarsener coarsener;
    int64_t restarted;
    bool drop_backlog; /* a pipe was restarted while frozen, and what piled up is from before */
};

static inline bool live_is_growing(const struct live *live)
{
    return live->status == TUI_SAMPLING || live->status == TUI_STREAMING;
}

/* "live", "frozen" and so on, translated; NULL for a file. */
const char *live_status_word(const struct live *live);

/* Analyses a stale profile, and sets the time of the next refresh. */
void live_refresh(struct live *live, struct workspace *work);

/* Puts the next refresh off until a slow link has had time for the bytes that the last one sent. */
void live_pace(struct live *live, uint64_t bytes, size_t cells);

/* Forgets all that happened until now. */
void live_restart(struct live *live, struct workspace *work);

/* Drops what the last read brought of the backlog. True while more of it waits to be read. */
bool live_drop_backlog(struct live *live, struct workspace *work, int descriptor);

#endif
