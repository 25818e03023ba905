#include "sampler/ring.h"

#include "arch/arch.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SMALLEST_SLOT = 16 << 10,
    SLOT_OVERHEAD = 256 + RING_KERNEL_DEPTH * sizeof(uint64_t),
    FEWEST_SAMPLES = 2,
};

/* A sample is this, the kernel's call chain, a user_head, the stack, and the length used of that.
 */
struct sample_head {
    struct perf_event_header header;
    uint64_t chain_length;
};

struct user_head {
    uint64_t abi;
    uint64_t registers[17];
    uint64_t stack_size;
};

struct lost_record {
    struct perf_event_header header;
    uint64_t id, count;
};

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static int open_event(const struct ring_request *request, bool disabled)
{
    struct perf_event_attr event = {
        .size = sizeof event,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = (uint64_t)request->period,
        .sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = arch_perf_mask(arch_host()),
        .sample_stack_user = ((uint32_t)SMALLEST_SLOT << request->copy) - SLOT_OVERHEAD,
        .exclude_kernel = !request->with_kernel,
        .exclude_hv = true,
        .exclude_callchain_kernel = !request->with_kernel,
        .exclude_callchain_user = true,
        .disabled = disabled,
        /* Nobody waits on the ring, and each wake-up would cost the target an interrupt. */
        .watermark = true,
        .wakeup_watermark = UINT32_MAX,
    };

    return (int)syscall(SYS_perf_event_open, &event, request->tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

int ring_probe(bool with_kernel)
{
    return open_event(&(struct ring_request){.period = INT32_MAX, .with_kernel = with_kernel},
                      true);
}

static bool map_ring(struct ring *ring)
{
    const size_t slot = (size_t)SMALLEST_SLOT << ring->copy;

    for (ring->size = slot; ring->size * 2 <= ring->samples * slot;)
        ring->size *= 2;
    for (; ring->size >= slot; ring->size /= 2) {
        void *memory = mmap(NULL, page_size() + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED,
                            ring->descriptor, 0);
        if (memory != MAP_FAILED) {
            ring->control = memory;
            return true;
        }
    }
    return false;
}

bool ring_open(struct ring *ring, const struct ring_request *request)
{
    *ring = (struct ring){
        .descriptor = open_event(request, false),
        .tid = request->tid,
        .copy = request->copy,
        .samples = MAX(FEWEST_SAMPLES, request->samples),
    };
    if (ring->descriptor < 0)
        return false;
    if (map_ring(ring))
        return true;
    close(ring->descriptor);
    errno = ENOMEM;
    return false;
}

void ring_close(struct ring *ring)
{
    if (!ring_is_open(ring))
        return;
    munmap(ring->control, page_size() + ring->size);
    close(ring->descriptor);
    ring->control = NULL;
}

void ring_set_period(const struct ring *ring, int64_t period)
{
    ioctl(ring->descriptor, PERF_EVENT_IOC_PERIOD, &period);
}

/* Copies from `offset` bytes into the oldest record, which may wrap around the ring's end. */
static void copy_out(const struct ring *ring, size_t offset, void *to, size_t length)
{
    const char *records = (const char *)ring->control + page_size();
    const size_t start = (ring->control->data_tail + offset) & (ring->size - 1);
    const size_t first = MIN(length, ring->size - start);

    memcpy(to, records + start, first);
    memcpy((char *)to + first, records, length - first);
}

/* Returns the offset of what follows the chain. */
static size_t read_kernel_chain(const struct ring *ring, struct ring_sample *sample)
{
    struct sample_head head;
    uint64_t address;

    copy_out(ring, 0, &head, sizeof head);
    sample->kernel_depth = 0;
    for (size_t i = 0; i < MIN(head.chain_length, RING_KERNEL_DEPTH); i++) {
        copy_out(ring, sizeof head + i * sizeof address, &address, sizeof address);
        if (address < (uint64_t)PERF_CONTEXT_MAX)
            sample->kernel[sample->kernel_depth++] = address;
    }
    return sizeof head + head.chain_length * sizeof address;
}

static bool read_sample(const struct ring *ring, struct buffer *room, struct ring_sample *sample)
{
    struct user_head head;
    const size_t stack_offset = read_kernel_chain(ring, sample) + sizeof head;
    uint64_t used = 0;

    copy_out(ring, stack_offset - sizeof head, &head, sizeof head);
    if (head.abi != PERF_SAMPLE_REGS_ABI_64)
        return false;
    if (head.stack_size)
        copy_out(ring, stack_offset + head.stack_size, &used, sizeof used);
    buffer_clear(room);
    char *stack = buffer_reserve(room, used);
    copy_out(ring, stack_offset, stack, used);

    sample->snapshot = (struct snapshot){.tid = ring->tid, .stack = {stack, used}};
    arch_read_perf(arch_host(), arch_perf_mask(arch_host()), head.registers,
                   &sample->snapshot.registers);
    sample->filled = used == head.stack_size;
    return true;
}

bool ring_take(struct ring *ring, struct buffer *room, struct ring_sample *sample)
{
    struct perf_event_mmap_page *control = ring->control;
    bool found = false;

    while (!found && __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE) != control->data_tail) {
        struct lost_record record;
        copy_out(ring, 0, &record, sizeof record);
        if (record.header.type == PERF_RECORD_SAMPLE)
            found = read_sample(ring, room, sample);
        else if (record.header.type == PERF_RECORD_LOST)
            ring->lost += record.count;
        __atomic_store_n(&control->data_tail, control->data_tail + record.header.size,
                         __ATOMIC_RELEASE);
    }
    return found;
}
