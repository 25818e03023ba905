#include "import/build/sample_tree.h"

#include "base/i18n.h"
#include "base/map.h"

#include <sys/param.h>

enum visit { UNSEEN, ON_PATH, PLACED };

/* Where a node stands in the profile's stacks. */
struct place {
    uint32_t parent; /* a node, or NO_INDEX */
    bool has_parent; /* also where the file lacks that node */
    enum visit visit;
    stack_id stack;
    uint32_t depth;
};

struct builder {
    struct sample_tree *tree;
    struct import *import;
    struct map node_of_id;
    struct place *places;
    struct index_list path;
    metric_id cpu, elapsed, count;
};

static void link_nodes(struct builder *builder)
{
    const struct sample_tree *tree = builder->tree;

    builder->places = memory_zeroed(tree->nodes.count, sizeof *builder->places);
    for (uint32_t node = 0; node < tree->nodes.count; node++)
        *map_slot(&builder->node_of_id, (uint64_t)tree->nodes.items[node].id) = node;
    for (uint32_t i = 0; i < tree->links.count; i++) {
        const struct sample_tree_link *link = &tree->links.items[i];
        const uint32_t child = map_get(&builder->node_of_id, (uint64_t)link->child);
        if (child == NO_INDEX)
            continue;
        builder->places[child].has_parent = true;
        builder->places[child].parent = map_get(&builder->node_of_id, (uint64_t)link->parent);
    }
}

static void free_builder(struct builder *builder)
{
    map_free(&builder->node_of_id);
    ARRAY_FREE(&builder->path);
    free(builder->places);
}

/* Puts the unplaced ancestors on the path, and gives the place above them. */
static struct place climb(struct builder *builder, uint32_t node)
{
    while (node != NO_INDEX && builder->places[node].visit == UNSEEN) {
        builder->places[node].visit = ON_PATH;
        ARRAY_PUSH(&builder->path, node);
        if (!builder->places[node].has_parent)
            return (struct place){.stack = EMPTY_STACK};
        node = builder->places[node].parent;
    }
    if (node != NO_INDEX && builder->places[node].visit == PLACED)
        return builder->places[node];

    /* A parent is missing, or the parents form a ring. */
    const stack_id truncated =
        profile_call(builder->import->profile, EMPTY_STACK, span_of(NAME_TRUNCATED), FRAME_USER);
    return (struct place){.stack = truncated, .depth = 1};
}

static struct place place_node(struct builder *builder, uint32_t node)
{
    struct place place = climb(builder, node);

    place.visit = PLACED;
    while (builder->path.count > 0) {
        const uint32_t next = builder->path.items[--builder->path.count];
        const struct sample_tree_node *row = &builder->tree->nodes.items[next];
        if (row->role != NODE_ROOT) {
            place.stack = profile_stack(builder->import->profile, place.stack, row->frame);
            place.depth++;
        }
        builder->places[next] = place;
    }
    return place;
}

/* What a thread was last seen doing. */
struct activity {
    stack_id stack;
    enum sample_tree_role role;
    stack_id interrupted; /* the stack that an interrupt goes on top of */
};

static stack_id interrupt(struct profile *profile, const struct activity *before, frame_id frame)
{
    /* An interrupt that is already on the stack resumes, so that two in turn do not pile up. */
    for (stack_id stack = before->stack;
         before->role == NODE_INTERRUPT && stack != before->interrupted && stack != EMPTY_STACK;
         stack = profile->stacks.nodes.items[stack].parent)
        if (profile_leaf(profile, stack)->function == profile->frames.items[frame].function)
            return stack;
    return profile_stack(profile, before->role == NODE_IDLE ? EMPTY_STACK : before->stack, frame);
}

/* The node's stack, at the next of its lines that has a hit left. */
static stack_id take_line(struct builder *builder, struct sample_tree_node *node, stack_id stack)
{
    struct profile *profile = builder->import->profile;

    for (; node->line_count > 0; node->first_line++, node->line_count--) {
        struct sample_tree_line *line = &builder->tree->lines.items[node->first_line];
        if (line->hits-- > 0)
            return profile_stack(profile, profile->stacks.nodes.items[stack].parent, line->frame);
    }
    return stack;
}

static bool follow(struct builder *builder, const struct sample_tree_hit *hit, struct activity *now)
{
    struct profile *profile = builder->import->profile;
    const uint32_t node = map_get(&builder->node_of_id, (uint64_t)hit->node);

    if (node == NO_INDEX) {
        notes_add(&profile->notes, NOTE_SKIPPED_RECORDS,
                  _("%s: a sample is of a node that the file lacks"),
                  input_name(builder->import->input));
        *now = (struct activity){.stack = NO_INDEX, .role = NODE_IDLE};
        return true;
    }

    struct sample_tree_node *row = &builder->tree->nodes.items[node];
    if (row->role == NODE_INTERRUPT && !builder->tree->untimed) {
        now->stack = interrupt(profile, now, row->frame);
        now->role = row->role;
        return true;
    }
    const struct place place = place_node(builder, node);
    *now = (struct activity){place.stack, row->role, place.stack};
    /* A sample of the root is in none of the program's code. */
    if (place.stack == EMPTY_STACK)
        *now = (struct activity){.stack = profile_stack(profile, EMPTY_STACK, row->frame),
                                 .role = NODE_IDLE};
    else if (row->role == NODE_CALL && !builder->tree->untimed)
        now->stack = now->interrupted = take_line(builder, row, place.stack);
    return reader_check_depth(builder->import, place.depth);
}

static void add_sample(const struct builder *builder, const struct sample *sample, bool idle)
{
    struct profile *profile = builder->import->profile;
    const sample_id id = profile_add_sample(profile, sample);

    profile_add_weight(profile, id, builder->cpu, idle ? 0 : sample->length);
    profile_add_weight(profile, id, builder->elapsed, sample->length);
    profile_add_weight(profile, id, builder->count, sample->observations);
}

static bool add_samples(struct builder *builder)
{
    const struct sample_tree *tree = builder->tree;
    struct activity activity = {0};
    int64_t origin = 0;

    for (uint32_t i = 0; i < tree->hits.count; i++)
        origin = MIN(origin, tree->hits.items[i].time);
    for (uint32_t i = 0; i < tree->hits.count; i++) {
        const struct sample_tree_hit *hit = &tree->hits.items[i];
        const bool is_last = i + 1 == tree->hits.count || hit[1].thread != hit->thread;
        struct sample sample = {.thread = hit->thread, .observations = hit->observations};

        if (hit->observations == 0)
            continue;
        if (!follow(builder, hit, &activity))
            return false;
        if (__builtin_sub_overflow(hit->time, origin, &sample.start) ||
            (!is_last && __builtin_sub_overflow(hit[1].time, hit->time, &sample.length))) {
            builder->import->profile->overflowed = true;
            return false;
        }
        sample.start = tree->untimed ? NO_TIME : sample.start;
        sample.stack = activity.stack;
        if (sample.stack != NO_INDEX)
            add_sample(builder, &sample, activity.role == NODE_IDLE);
        if (is_last)
            activity = (struct activity){0};
    }
    return true;
}

static int compare_hits(const void *left, const void *right, void *context)
{
    const struct sample_tree_hit *a = left, *b = right;

    (void)context;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

bool sample_tree_finish(struct sample_tree *tree, struct import *import, const char *elapsed)
{
    struct profile *profile = import->profile;
    struct builder builder = {.tree = tree, .import = import};

    if (tree->hits.count == 0)
        return true;
    builder.cpu = profile_metric(profile, span_of(METRIC_CPU), span_of(UNIT_NANOSECONDS));
    builder.elapsed = profile_metric(profile, span_of(elapsed), span_of(UNIT_NANOSECONDS));
    builder.count = profile_metric(profile, span_of("samples"), span_of(UNIT_COUNT));
    link_nodes(&builder);
    for (uint32_t i = 0; i < tree->hits.count; i++)
        tree->hits.items[i].order = i;
    ARRAY_SORT(&tree->hits, compare_hits, NULL);

    const bool within_limits = add_samples(&builder);
    if (profile->metrics.items[builder.cpu].total > 0)
        profile->default_metric = builder.cpu;
    else if (profile->slices.count == 0)
        profile->default_metric = builder.count;
    free_builder(&builder);
    return within_limits;
}

bool sample_tree_add_sizes(struct sample_tree *tree, struct import *import, metric_id metric)
{
    struct profile *profile = import->profile;
    struct builder builder = {.tree = tree, .import = import};
    bool within_limits = true;

    link_nodes(&builder);
    for (uint32_t node = 0; node < tree->nodes.count && within_limits; node++) {
        if (tree->nodes.items[node].size <= 0)
            continue;
        const struct place place = place_node(&builder, node);
        const struct sample sample = {.start = NO_TIME, .stack = place.stack};
        profile_add_weight(profile, profile_add_sample(profile, &sample), metric,
                           tree->nodes.items[node].size);
        within_limits = reader_check_depth(import, place.depth);
    }
    free_builder(&builder);
    return within_limits;
}

void sample_tree_free(struct sample_tree *tree)
{
    ARRAY_FREE(&tree->nodes);
    ARRAY_FREE(&tree->lines);
    ARRAY_FREE(&tree->links);
    ARRAY_FREE(&tree->hits);
}
