#include "sampler/pace.h"

#include "base/i18n.h"

#include <sched.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REVIEW_INTERVAL (500 * NS_PER_MS)
#define SHORTEST_SLICE (100 * NS_PER_US)

/* Percentages of one core for the collector thread. */
enum { DUTY_HIGH = 50, DUTY_AIM = 40, DUTY_LOW = 25 };

enum { JITTER_PERCENT = 25, FEWEST_TICKS = 4, PROMPT_NICE = -10 };

void pace_init(struct pace *pace, unsigned rate)
{
    const int64_t seed = units_now();

    *pace = (struct pace){
        .wanted = rate, .rate = rate, .lowest_noted = rate, .gap = NS_PER_SECOND / rate};
    memcpy(pace->random, &seed, sizeof pace->random);
}

int64_t pace_jittered(struct pace *pace)
{
    const int64_t range = pace_period(pace) * JITTER_PERCENT / 100;

    return pace_period(pace) - range + nrand48(pace->random) % (2 * range);
}

int64_t pace_own_cpu_time(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return pace_nanoseconds(time);
}

/* Says so the first time, and again each time that the rate has halved. */
static void note_rate(struct pace *pace, unsigned rate, struct notes *notes)
{
    if (rate >= pace->lowest_noted ||
        (pace->lowest_noted < pace->wanted && rate > pace->lowest_noted / 2))
        return;
    pace->lowest_noted = rate;
    notes_add(notes, NOTE_RATE_LOWERED,
              _("could not keep %u Hz and lowered the rate to %u Hz; the totals are still true"),
              pace->wanted, rate);
}

/* Ticks that come late for want of a CPU thin out by themselves, and need only the note. */
static void review(struct pace *pace, int64_t elapsed, struct notes *notes)
{
    const int64_t duty = (pace_own_cpu_time() - pace->cpu_at_review) * 100 / elapsed;
    const unsigned achieved = (unsigned)MAX(1, pace->ticks * NS_PER_SECOND / elapsed);

    pace->gap = elapsed / pace->ticks;
    pace->slow_reviews = achieved < pace->rate * 2 / 3 ? pace->slow_reviews + 1 : 0;
    if (duty > DUTY_HIGH) {
        pace->rate = (unsigned)MAX(1, pace->rate * DUTY_AIM / duty);
        note_rate(pace, MIN(pace->rate, achieved), notes);
    } else if (pace->slow_reviews > 1) {
        note_rate(pace, achieved, notes);
    } else if (duty < DUTY_LOW) {
        pace->rate = MIN(pace->wanted, pace->rate * 3 / 2 + 1);
    }
}

void pace_advance(struct pace *pace, int64_t now, struct notes *notes)
{
    const int64_t elapsed = now - pace->reviewed_at;
    /* The first tick meets every thread and file, and says nothing of the later ones. */
    const bool first = pace->reviewed_at == 0;

    pace->ticks++;
    if (first || (elapsed >= REVIEW_INTERVAL && elapsed >= FEWEST_TICKS * pace_period(pace))) {
        if (!first)
            review(pace, elapsed, notes);
        pace->reviewed_at = now;
        pace->cpu_at_review = pace_own_cpu_time();
        pace->ticks = 0;
    }
    pace->due += pace_jittered(pace);
    if (pace->due < now)
        pace->due = now + pace_jittered(pace) / 2;
}

void pace_ask_for_prompt_wakeups(void)
{
    /* The kernel's sched_attr, whose header clashes with the C library's. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};

    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime = SHORTEST_SLICE;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
    if (attributes.nice == 0)
        setpriority(PRIO_PROCESS, (id_t)gettid(), PROMPT_NICE);
}
