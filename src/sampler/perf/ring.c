#include "sampler/perf/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    SMALLEST_RING = 64 << 10,
    ALLOWED_RING = 512 << 10, /* each user may lock this much for each CPU, beyond ulimit -l */

    ALL_RINGS = 16 << 20,
    SAMPLE_TIME_OFFSET = sizeof(struct perf_event_header) + 2 * sizeof(uint32_t),
};

struct perf_event_attr ring_attributes(void)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .sample_id_all = true,
        .exclude_kernel = true,
        .exclude_hv = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
}

int ring_open_event(const struct perf_event_attr *attributes, pid_t tid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static size_t page_size(void)
{
    return (size_t)getpagesize();
}

/* The kernel wakes a ring's reader when it is half full. A CPU that is offline gets none. */
static bool open_each(struct rings *rings, int cpus)
{
    struct perf_event_attr attributes = ring_attributes();

    attributes.disabled = true;
    for (int cpu = 0; cpu < cpus; cpu++) {
        const int descriptor = ring_open_event(&attributes, getpid(), cpu);

        if (descriptor < 0 && errno == ENODEV)
            continue;
        if (descriptor < 0)
            return false;

        void *memory = mmap(NULL, page_size() + rings->size, PROT_READ | PROT_WRITE, MAP_SHARED,
                            descriptor, 0);
        if (memory == MAP_FAILED) {
            close(descriptor);
            errno = ENOMEM;
            return false;
        }
        ARRAY_PUSH(&rings->list, (struct ring){cpu, descriptor, memory, 0});
    }
    return true;
}

bool rings_open(struct rings *rings, size_t largest)
{
    const size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_CONF);
    struct rlimit locked = {0};
    size_t size = largest;

    getrlimit(RLIMIT_MEMLOCK, &locked);
    while (size >
           ALLOWED_RING + MIN(geteuid() == 0 ? ALL_RINGS : locked.rlim_cur, ALL_RINGS) / cpus)
        size /= 2;
    for (; size >= MAX(SMALLEST_RING, page_size()); size /= 2) {
        rings->size = size;
        if (open_each(rings, (int)cpus))
            return true;

        const int cause = errno;
        rings_close(rings);
        if ((errno = cause) != ENOMEM)
            break;
    }
    return false;
}

void rings_close(struct rings *rings)
{
    for (uint32_t i = 0; i < rings->list.count; i++) {
        munmap(rings->list.items[i].control, page_size() + rings->size);
        close(rings->list.items[i].descriptor);
    }
    ARRAY_FREE(&rings->list);
    buffer_free(&rings->wrapped);
}

void rings_list_waits(const struct rings *rings, struct engine_waits *waits)
{
    for (uint32_t i = 0; i < rings->list.count; i++)
        ARRAY_PUSH(waits, (struct pollfd){.fd = rings->list.items[i].descriptor, .events = POLLIN});
}

bool rings_lack_room(const struct rings *rings, size_t size)
{
    for (uint32_t i = 0; i < rings->list.count; i++) {
        const struct ring *ring = &rings->list.items[i];

        if (__atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED) - ring->tail + size >
            rings->size)
            return true;
    }
    return false;
}

/* Records are multiples of eight bytes, so no word of one wraps around the ring's end. */
static const char *at(const struct rings *rings, const struct ring *ring, size_t offset)
{
    return (const char *)ring->control + page_size() + ((ring->tail + offset) & (rings->size - 1));
}

static int64_t peek(const struct rings *rings, const struct ring *ring,
                    struct perf_event_header *header)
{
    int64_t time;

    memcpy(header, at(rings, ring, 0), sizeof *header);
    memcpy(&time,
           at(rings, ring,
              header->type == PERF_RECORD_SAMPLE ? SAMPLE_TIME_OFFSET : header->size - sizeof time),
           sizeof time);
    return time;
}

static struct span body_of(struct rings *rings, const struct ring *ring, size_t size)
{
    const size_t start = (ring->tail + sizeof(struct perf_event_header)) & (rings->size - 1);
    const char *records = (const char *)ring->control + page_size();
    const struct span first = {records + start, MIN(size, rings->size - start)};

    if (first.length == size)
        return first;
    buffer_clear(&rings->wrapped);
    buffer_add(&rings->wrapped, first);
    buffer_add(&rings->wrapped, (struct span){records, size - first.length});
    return buffer_span(&rings->wrapped);
}

bool rings_take(struct rings *rings, int64_t until, struct ring_record *record)
{
    struct ring *oldest = NULL;
    struct perf_event_header header;

    for (struct ring *ring = rings->list.items; ring < rings->list.items + rings->list.count;
         ring++) {
        if (ring->control->data_tail != ring->tail)
            __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
        if (__atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) == ring->tail)
            continue;

        const int64_t time = peek(rings, ring, &header);
        if (time <= until) {
            until = time;
            oldest = ring;
        }
    }
    if (!oldest)
        return false;
    peek(rings, oldest, &header);
    *record = (struct ring_record){header.type, header.misc, (uint32_t)(oldest - rings->list.items),
                                   until, body_of(rings, oldest, header.size - sizeof header)};
    oldest->tail += header.size;
    return true;
}

void rings_put_back(struct rings *rings, const struct ring_record *record)
{
    rings->list.items[record->ring].tail -= sizeof(struct perf_event_header) + record->body.length;
}
