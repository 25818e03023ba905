#include "model/state.h"

#include "base/i18n.h"

struct spelling {
    const char *code, *name;
};

static const struct spelling states[STATE_COUNT] = {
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

static const struct spelling wait_kinds[WAIT_KIND_COUNT] = {
    [WAIT_OTHER] = {"other", N_("other")},
    [WAIT_FILE] = {"file", N_("file")},
    [WAIT_SOCKET] = {"socket", N_("socket")},
    [WAIT_UNIX_SOCKET] = {"unix_socket", N_("Unix socket")},
    [WAIT_LISTENER] = {"listener", N_("listener")},
    [WAIT_PIPE] = {"pipe", N_("pipe")},
    [WAIT_TERMINAL] = {"terminal", N_("terminal")},
    [WAIT_CHILD] = {"child", N_("child")},
    [WAIT_FILE_LOCK] = {"file_lock", N_("file lock")},
    [WAIT_LOCK] = {"lock", N_("lock")},
    [WAIT_SLEEP] = {"sleep", N_("sleep")},
    [WAIT_POLL] = {"poll", N_("poll")},
    [WAIT_SIGNAL] = {"signal", N_("signal")},
    [WAIT_RUNTIME] = {"runtime", N_("runtime")},
    [WAIT_THROTTLED] = {"throttled", N_("throttled")},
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

const char *wait_kind_code(enum wait_kind kind)
{
    return wait_kinds[kind].code;
}

enum wait_kind wait_kind_from_code(struct span code)
{
    for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
        if (span_is(code, wait_kinds[kind].code))
            return kind;
    return WAIT_OTHER;
}

const char *wait_kind_name(enum wait_kind kind)
{
    return _(wait_kinds[kind].name);
}
