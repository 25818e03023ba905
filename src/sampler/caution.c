#include "sampler/caution.h"

#include "base/units.h"
#include "sampler/calls.h"

#include <sys/param.h>

#define LONG_WATCH (200 * NS_PER_MS)
#define LOAD_STRETCH (100 * NS_PER_MS) /* of CPU time */
#define FAULT_TIME (50 * NS_PER_US)    /* at the very most */
#define FIRST_RESPITE (2 * NS_PER_SECOND)
#define RECENT NS_PER_SECOND

enum { LONG_WATCH_LOOKS = 4, MAX_RELAPSES = 10 };

/* A thread that comes back to such calls is left alone twice as long each time. */
static void leave_alone(struct caution *caution, int64_t now)
{
    if (caution->left_alone_until && !caution_objects(caution, now))
        caution->relapses = MIN(caution->relapses + 1, MAX_RELAPSES);
    caution->left_alone_until = now + (FIRST_RESPITE << caution->relapses);
}

void caution_note_call(struct caution *caution, struct task_id id, const struct system_call *call,
                       bool asleep, int64_t now)
{
    if (asleep)
        caution->slept_at = now;
    if (calls_can_fall_short(id, call, asleep))
        leave_alone(caution, now);
}

static bool is_exposed(struct caution *caution, struct task_id id, unsigned exposures, int64_t now)
{
    if (now >= caution->exposures_until) {
        caution->exposures = calls_exposures(id);
        caution->exposures_until = now + RECENT;
    }
    return caution->exposures & exposures;
}

static bool are_large(struct transfers now, struct transfers before)
{
    /* A call's bytes are counted a moment before the call itself. */
    return now.bytes - before.bytes > MAX(now.calls - before.calls, 1) * CALLS_ATOMIC_SIZE;
}

static void weigh_load(struct caution *caution, const struct task_stat *stat)
{
    const int64_t user = stat->user - caution->stat.user;
    const int64_t system = stat->system - caution->stat.system;
    const int64_t faulting = (int64_t)(stat->faults - caution->stat.faults) * FAULT_TIME;
    /* These times come in ticks, so one that strays into user code must not change the answer. */
    const int64_t stray_ticks = caution->load == LOAD_ONLY_KERNEL ? system / 4 : system / 50;

    if (user + system < LOAD_STRETCH)
        return;
    if (user <= stray_ticks && faulting < system)
        caution->load = LOAD_ONLY_KERNEL;
    else
        caution->load = system > user ? LOAD_MOSTLY_KERNEL : LOAD_USER;
    caution->stat = *stat;
}

static bool made_large_transfers(struct caution *caution, struct task_id id,
                                 const struct task_io *io, int64_t now)
{
    const struct task_io *before = &caution->io;
    const bool to_disk =
        io->stored - before->stored >= (io->written.bytes - before->written.bytes) / 2;

    if (are_large(io->read, before->read) &&
        (caution->load != LOAD_USER || is_exposed(caution, id, EXPOSURE_DEVICE, now)))
        return true;
    return are_large(io->written, before->written) && !to_disk &&
           is_exposed(caution, id, EXPOSURE_PIPE | EXPOSURE_TERMINAL | EXPOSURE_SOCKET, now);
}

/* The counts miss send, recv, getrandom and any call that has not returned yet. */
static bool may_hide_transfers(struct caution *caution, struct task_id id, const struct task_io *io,
                               int64_t now)
{
    const bool counted =
        io->read.calls != caution->io.read.calls || io->written.calls != caution->io.written.calls;
    const bool slept_lately = caution->slept_at && now - caution->slept_at < RECENT;

    if (caution->load == LOAD_USER || counted)
        return false;
    return caution->load == LOAD_ONLY_KERNEL ||
           (!slept_lately && is_exposed(caution, id, EXPOSURE_SOCKET, now));
}

/* A thread that has done little but compute since its birth needs no long watch. */
static bool is_watched_enough(const struct caution *caution, const struct task_stat *stat,
                              int64_t now)
{
    const struct transfers none = {0};
    const bool computes = stat->user > 0 && stat->system <= stat->user / 10 &&
                          !are_large(caution->io.read, none) &&
                          !are_large(caution->io.written, none);

    if (computes)
        return caution->looks > 1;
    /* If it has been all in the kernel and never asleep, its load must be weighed first. */
    if (stat->user == 0 && stat->system < LOAD_STRETCH && !caution->slept_at)
        return false;
    return caution->looks > LONG_WATCH_LOOKS && now - caution->first_look >= LONG_WATCH;
}

enum verdict caution_judge(struct caution *caution, struct task_id id, const struct task_stat *stat,
                           int64_t now)
{
    struct task_io io;

    procfs_io(id, &io);
    if (caution->looks++ == 0) {
        caution->first_look = now;
        caution->io = io;
    }
    weigh_load(caution, stat);
    if (made_large_transfers(caution, id, &io, now))
        leave_alone(caution, now);

    const bool doubtful = may_hide_transfers(caution, id, &io, now);
    caution->io = io;
    if (caution_objects(caution, now))
        return VERDICT_LEAVE_ALONE;
    caution->watched_enough = caution->watched_enough || is_watched_enough(caution, stat, now);
    if (!caution->watched_enough)
        return VERDICT_WATCH;
    return doubtful ? VERDICT_LEAVE_ALONE : VERDICT_MAY_STOP;
}
