#include "sampler/memory/events.h"

#include "sampler/memory/growth.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    SAMPLE_RATE = 4000, /* a second and thread, at most */
    LARGEST_COPY = 32 << 10,
    LARGEST_RING = 2 << 20,
};

/*
 * How the samples of both events begin. Their lengths do not tell them apart: where both sample one
 * fault, Linux 6.12 gives the second the length of the first, and leaves the rest unwritten.
 */
struct sample_head {
    struct task_id id;
    uint64_t time, address;
    uint64_t period; /* the address event has its weight here, which is zero */
};

/* Only root sees the faults in a system call, and only Linux 5.11 and later tell a page's size. */
static bool choose_stack_event(struct perf_event_attr *event)
{
    for (int attempt = 0; attempt < 4; attempt++) {
        *event = ring_attributes();
        event->config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
        event->freq = event->inherit = event->exclude_callchain_kernel =
            event->exclude_callchain_user = true;
        event->sample_freq = SAMPLE_RATE;
        event->sample_type |=
            RECORDS_SAMPLE_TYPE | PERF_SAMPLE_ADDR | (attempt < 2 ? PERF_SAMPLE_DATA_PAGE_SIZE : 0);
        event->sample_regs_user = arch_perf_mask(arch_host());
        event->sample_stack_user = LARGEST_COPY;
        event->exclude_kernel = attempt % 2 == 1;

        const int probe = ring_open_event(event, 0, -1);
        if (probe >= 0)
            return close(probe) == 0;
    }
    return false;
}

bool fault_events_init(struct fault_events *events)
{
    if (!choose_stack_event(&events->stack) || !rings_open(&events->rings, LARGEST_RING))
        return false;
    events->stack.sample_stack_user = (uint32_t)MIN(LARGEST_COPY, events->rings.size / 8);
    events->address = ring_attributes();
    events->address.config = events->stack.config;
    events->address.inherit = true;
    events->address.exclude_kernel = events->stack.exclude_kernel;
    events->address.sample_period = GROWTH_ADDRESS_PERIOD;
    events->address.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT;
    return true;
}

/* The event that is opened last samples first, so the address event keeps its short records. */
bool fault_events_open(const struct fault_events *events, const struct collection *collection,
                       const struct process *process, bool wakes_at_each_stack,
                       struct index_list *descriptors)
{
    struct perf_event_attr stack = events->stack;

    stack.wakeup_events = wakes_at_each_stack;
    for (uint32_t i = 0; i < process->tasks.count; i++) {
        for (uint32_t k = 0; k < 2 * events->rings.list.count; k++) {
            const struct ring *ring = &events->rings.list.items[k / 2];
            const int opened = ring_open_event(k % 2 ? &events->address : &stack,
                                               process->tasks.items[i]->id.tid, ring->cpu);

            if (opened < 0 && errno == ESRCH)
                break;
            if (collection_keep(collection, opened) < 0)
                return false;
            ioctl(opened, PERF_EVENT_IOC_SET_OUTPUT, ring->descriptor);
            ARRAY_PUSH(descriptors, (uint32_t)opened);
        }
    }
    return true;
}

void fault_events_enable(const struct index_list *descriptors, bool is_enabled)
{
    for (uint32_t i = 0; i < descriptors->count; i++)
        ioctl((int)descriptors->items[i],
              is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void fault_events_close(struct index_list *descriptors)
{
    for (uint32_t i = 0; i < descriptors->count; i++)
        close((int)descriptors->items[i]);
    ARRAY_FREE(descriptors);
}

bool fault_events_read(const struct fault_events *events, const struct ring_record *record,
                       struct perf_sample *sample)
{
    struct sample_head head;

    memcpy(&head, record->body.data, sizeof head);
    sample->address = head.address;
    if (head.period != 0)
        records_read_sample(record, events->stack.sample_type, sample);
    return head.period != 0;
}
