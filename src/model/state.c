#include "model/state.h"

#include "base/i18n.h"

static const struct {
    const char *code, *name;
} states[STATE_COUNT] = {
    [STATE_UNKNOWN] = {NULL, N_("unknown")},
    [STATE_RUNNING] = {"Running", N_("running")},
    [STATE_RUNNABLE] = {"R", N_("runnable")},
    [STATE_PREEMPTED] = {"R+", N_("preempted")},
    [STATE_SLEEPING] = {"S", N_("sleeping")},
    [STATE_UNINTERRUPTIBLE] = {"D", N_("uninterruptible")},
    [STATE_KILLABLE] = {"DK", N_("killable")},
    [STATE_IDLE] = {"I", N_("idle")},
    [STATE_STOPPED] = {"T", N_("stopped")},
    [STATE_TRACED] = {"t", N_("traced")},
    [STATE_PARKED] = {"P", N_("parked")},
    [STATE_WAKING] = {"W", N_("waking")},
    [STATE_DEAD] = {"X", N_("dead")},
    [STATE_TASK_DEAD] = {"x", N_("dead")},
    [STATE_ZOMBIE] = {"Z", N_("zombie")},
};

const char *state_code(enum thread_state state)
{
    return states[state].code;
}

enum thread_state state_from_code(struct span code)
{
    for (enum thread_state state = STATE_RUNNING; state < STATE_COUNT; state++)
        if (span_is(code, states[state].code))
            return state;
    return STATE_UNKNOWN;
}

const char *state_name(enum thread_state state)
{
    return _(states[state].name);
}
