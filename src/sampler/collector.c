#include "sampler/collector.h"

#include <poll.h>
#include <sys/param.h>

#define BATCH_INTERVAL (250 * NS_PER_MS)
#define LONGEST_BATCH NS_PER_SECOND

/* A batch costs as much as several ticks, which matters while tprof is short of CPU. */
enum { TICKS_PER_BATCH = 8 };

static void take_reports(struct collector *collector)
{
    for (struct tracer_report report; helper_take(collector->helper, &report);) {
        struct task *task = family_find(&collector->family, report.id);
        if (task)
            engine_take_report(&collector->survey, task, &report);
    }
}

static void tick(struct collector *collector, bool thorough)
{
    take_reports(collector);
    engine_begin_tick(collector->survey.engine);
    family_visit(&collector->survey, &collector->family, thorough);
    lock_watch_visit(&collector->locks, &collector->survey, &collector->family);
}

static void hand_on(struct collector *collector, bool final)
{
    struct profile *raw = collector->survey.raw;

    family_settle(&collector->survey, &collector->family, collector->helper->reaped, final);
    if (collector->counts)
        lock_reader_read(collector->counts, final);
    raw->origin.engine = profile_string(raw, span_of(engine_name(collector->survey.engine)));
    feed_put(collector->batches, raw);
    profile_clear_samples(raw);
    notes_clear(&raw->notes);
}

/* Reports wait for the next tick, unless one is too large for the socket. False if told to end. */
static bool sleep_until(struct collector *collector, int64_t time)
{
    const struct helper *helper = collector->helper;

    for (;;) {
        const struct timespec timeout =
            pace_timespec(MAX(0, time - survey_now(&collector->survey)));
        struct pollfd waits[] = {
            {.fd = collector->stop, .events = POLLIN},
            {.fd = helper_is_reporting(helper) ? helper->reports : -1, .events = POLLIN},
        };
        if (ppoll(waits, COUNT_OF(waits), &timeout, NULL) == 0 || helper->lost)
            return true;
        if (waits[0].revents)
            return false;
        take_reports(collector);
    }
}

/* A command's end is the end of sampling, whatever it leaves running. */
static bool has_ended(const struct collector *collector)
{
    const struct helper *helper = collector->helper;

    return helper->command ? helper->command_status != -1 : collector->family.members.count == 0;
}

void *collector_run(void *argument)
{
    struct collector *collector = argument;
    struct survey *survey = &collector->survey;
    const int64_t end = collector->duration ? collector->duration : INT64_MAX;
    int64_t handed_at = -BATCH_INTERVAL / 2;
    unsigned ticks = 0;

    pace_ask_for_prompt_wakeups();
    do {
        tick(collector, false);
        if (survey->ticked_at - handed_at >=
            (++ticks < TICKS_PER_BATCH ? LONGEST_BATCH : BATCH_INTERVAL)) {
            hand_on(collector, false);
            handed_at = survey->ticked_at;
            ticks = 0;
        }
        pace_advance(&survey->pace, survey_now(survey), &survey->raw->notes);
    } while (!has_ended(collector) && !collector->helper->lost &&
             sleep_until(collector, MIN(survey->pace.due, end)) && survey_now(survey) < end);

    survey->closing = true;
    tick(collector, true);
    hand_on(collector, true);
    collector->target_ended = has_ended(collector);
    family_free(&collector->family);
    feed_close(collector->batches);
    return NULL;
}
