#include "analysis/processes.h"

#include "base/units.h"

#include <sys/param.h>

static const struct profile *profile_of(const struct processes *processes)
{
    return processes->threads.analysis->profile;
}

static uint32_t add_process(struct processes *processes, process_id id, struct map *row_of_name)
{
    const struct process_row *process = &profile_of(processes)->processes.items[id];
    uint32_t *row = &processes->row_of_process[id];

    if (*row != NO_INDEX)
        return *row;

    uint32_t *named =
        row_of_name && process->name != EMPTY_STRING ? map_slot(row_of_name, process->name) : row;
    if (*named == NO_INDEX) {
        *named = processes->rows.count;
        ARRAY_PUSH(&processes->rows, (struct process_summary){.process = id,
                                                              .resident = NO_READING,
                                                              .first_thread = NO_INDEX,
                                                              .first_reading = NO_INDEX});
    }
    *row = *named;
    processes->rows.items[*row].processes += MAX(process->instances, 1);
    return *row;
}

static void add_threads(struct processes *processes, struct map *row_of_name)
{
    const struct profile *profile = profile_of(processes);

    for (thread_id id = 0; id < profile->threads.count; id++) {
        const struct thread_summary *thread = &processes->threads.summaries[id];
        if (thread->first == NO_INDEX)
            continue;
        const uint32_t at = add_process(processes, profile->threads.items[id].process, row_of_name);
        struct process_summary *row = &processes->rows.items[at];
        row->threads++;
        row->total += thread->total;
        row->throttled += thread->throttled;
        for (enum thread_state state = 0; state < STATE_COUNT; state++)
            row->states[state] += thread->states[state];
        processes->next_thread[id] = row->first_thread;
        row->first_thread = id;
    }
}

/* Another run's process is matched by its name, with the heaviest row that has it. */
static void add_base(struct processes *processes)
{
    const struct analysis *analysis = processes->threads.analysis;
    const struct profile *profile = analysis->profile;
    struct map row_of_name = {0};

    for (uint32_t row = processes->rows.count; row-- > 0;)
        *map_slot(&row_of_name, profile->processes.items[processes->rows.items[row].process].name) =
            row;
    for (sample_id id = 0; id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];
        const process_id process = profile->threads.items[sample->thread].process;
        const int64_t weight = analysis_weight(analysis, SIDE_BASE, id, analysis->metric);
        if (weight == 0 || analysis_node(analysis, sample->thread, sample->stack) == NO_INDEX)
            continue;
        uint32_t row = processes->row_of_process[process];
        if (row == NO_INDEX)
            row = map_get(&row_of_name, profile->processes.items[process].name);
        if (row == NO_INDEX)
            row = add_process(processes, process, &row_of_name);
        processes->rows.items[row].base += weight;
    }
    map_free(&row_of_name);
}

static int by_time(const void *left, const void *right, void *context)
{
    const struct resident_reading *readings = context;
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return readings[a].time != readings[b].time ? COMPARE(readings[a].time, readings[b].time)
                                                : COMPARE(a, b);
}

/* A process's last reading is zero, which says less than the one before it. */
static int64_t last_resident(const struct processes *processes, uint32_t row)
{
    const struct resident_reading *readings = profile_of(processes)->readings.items;
    int64_t bytes = 0;

    for (uint32_t id = processes->rows.items[row].first_reading; id != NO_INDEX;
         id = processes->next_reading[id])
        bytes = readings[id].bytes > 0 ? readings[id].bytes : bytes;
    return bytes;
}

static void add_readings(struct processes *processes)
{
    const struct profile *profile = profile_of(processes);
    const int64_t until = processes->threads.analysis->selection.window[SIDE_NOW].to;
    bool *is_counted = memory_zeroed(profile->processes.count, sizeof *is_counted);
    uint32_t *order = memory_zeroed(profile->readings.count, sizeof *order);

    for (uint32_t id = 0; id < profile->readings.count; id++)
        order[id] = id;
    array_sort(order, profile->readings.count, sizeof *order, by_time, profile->readings.items);
    for (uint32_t i = profile->readings.count; i-- > 0;) {
        const uint32_t id = order[i];
        const struct resident_reading *reading = &profile->readings.items[id];
        if (processes->row_of_process[reading->process] == NO_INDEX || reading->time >= until)
            continue;
        struct process_summary *row =
            &processes->rows.items[processes->row_of_process[reading->process]];
        processes->next_reading[id] = row->first_reading;
        row->first_reading = id;
        row->resident = MAX(row->resident, 0);
        if (!is_counted[reading->process])
            units_add(&row->resident, reading->bytes);
        is_counted[reading->process] = true;
    }
    for (uint32_t at = 0; at < processes->rows.count; at++)
        if (processes->rows.items[at].resident == 0)
            processes->rows.items[at].resident = last_resident(processes, at);
    free(order);
    free(is_counted);
}

static int heaviest_first(const void *left, const void *right, void *context)
{
    const struct process_summary *a = left, *b = right;

    (void)context;
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->process, b->process);
}

static void sort_rows(struct processes *processes)
{
    uint32_t *moved_to = memory_zeroed(processes->rows.count, sizeof *moved_to);

    ARRAY_SORT(&processes->rows, heaviest_first, NULL);
    for (uint32_t row = 0; row < processes->rows.count; row++)
        moved_to[processes->row_of_process[processes->rows.items[row].process]] = row;
    for (process_id id = 0; id < profile_of(processes)->processes.count; id++)
        if (processes->row_of_process[id] != NO_INDEX)
            processes->row_of_process[id] = moved_to[processes->row_of_process[id]];
    free(moved_to);
}

void processes_init(struct processes *processes, const struct analysis *analysis, bool by_name)
{
    const struct profile *profile = analysis->profile;
    struct map row_of_name = {0};

    *processes = (struct processes){
        .row_of_process = memory_zeroed(profile->processes.count, sizeof(uint32_t)),
        .next_thread = memory_zeroed(profile->threads.count, sizeof(uint32_t)),
        .next_reading = memory_zeroed(profile->readings.count, sizeof(uint32_t)),
    };
    for (process_id id = 0; id < profile->processes.count; id++)
        processes->row_of_process[id] = NO_INDEX;
    threads_init(&processes->threads, analysis);
    add_threads(processes, by_name ? &row_of_name : NULL);
    sort_rows(processes);
    add_readings(processes);
    if (analysis->selection.compared)
        add_base(processes);
    map_free(&row_of_name);
}

void processes_free(struct processes *processes)
{
    threads_free(&processes->threads);
    ARRAY_FREE(&processes->rows);
    free(processes->row_of_process);
    free(processes->next_thread);
    free(processes->next_reading);
    *processes = (struct processes){0};
}

struct state_times *processes_strip(const struct processes *processes, uint32_t row,
                                    struct window span, size_t count)
{
    struct state_times *strip = memory_zeroed(count, sizeof *strip);

    for (thread_id id = processes->rows.items[row].first_thread; id != NO_INDEX;
         id = processes->next_thread[id])
        threads_add_strip(&processes->threads, id, span, count, strip);
    return strip;
}

int64_t *processes_memory_strip(const struct processes *processes, uint32_t row, struct window span,
                                size_t count)
{
    const struct profile *profile = profile_of(processes);
    int64_t *strip = memory_zeroed(count, sizeof *strip);
    int64_t *of_process = memory_zeroed(profile->processes.count, sizeof *of_process);
    uint32_t next = processes->rows.items[row].first_reading;
    int64_t sum = NO_READING;

    for (size_t column = 0; column < count; column++) {
        const int64_t from = threads_column_time(span, column, count);
        const int64_t to = threads_column_time(span, column + 1, count);
        strip[column] = sum;
        for (; next != NO_INDEX && profile->readings.items[next].time < to + (column + 1 == count);
             next = processes->next_reading[next]) {
            const struct resident_reading *reading = &profile->readings.items[next];
            sum = MAX(sum - of_process[reading->process], 0);
            units_add(&sum, reading->bytes);
            of_process[reading->process] = reading->bytes;
            strip[column] = reading->time <= from ? sum : MAX(strip[column], sum);
        }
    }
    free(of_process);
    return strip;
}
