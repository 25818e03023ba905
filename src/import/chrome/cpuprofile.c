/* V8's .cpuprofile: a flat list of `nodes` with `timeDeltas`, or of old a nested `head`. */
#include "import/chrome/cpuprofile.h"

#include "base/i18n.h"
#include "base/units.h"
#include "import/build/symbol.h"

#include <sys/param.h>

enum { MICROSECONDS = 3, SECONDS = 9 }; /* the decimal scales that give nanoseconds */

#define NO_NODE INT64_MIN

/* Where a text lies in the parser's `texts`. */
struct text {
    size_t start, length;
};

/* A node whose members are being read. */
struct open_node {
    struct json_loop members, children;
    int64_t id, parent, hits, line, size;
    struct text name, url;
    size_t first_text;    /* in its `texts` */
    uint32_t first_child; /* in the parser's `children` */
    uint32_t first_tick;  /* in its `ticks` */
};

struct line_ticks {
    int64_t line, ticks;
};

struct parser {
    struct cpuprofile *out;
    struct json *json;
    struct profile *profile;
    ARRAY(struct open_node) open;
    ARRAY(int64_t) children; /* of the open nodes, whose ids may come last */
    ARRAY(struct line_ticks) ticks;
    struct buffer texts; /* of the open nodes too */
    struct text_index frame_of_text;
};

static struct text keep_text(struct parser *parser, struct span text)
{
    buffer_add(&parser->texts, text);
    return (struct text){parser->texts.length - text.length, text.length};
}

static struct span text_of(const struct parser *parser, struct text text)
{
    return (struct span){buffer_text(&parser->texts) + text.start, text.length};
}

static enum sample_tree_role role_of(struct span name, struct span url)
{
    /* Chrome ran scripts of its own through a wrapper of that name. */
    if (span_is(name, "(root)") || span_is(url, "native dummy.js"))
        return NODE_ROOT;
    if (span_is(name, "(idle)"))
        return NODE_IDLE;
    if (span_is(name, "(garbage collector)") || span_is(name, "(program)"))
        return NODE_INTERRUPT;
    return NODE_CALL;
}

static frame_id make_frame(struct parser *parser, const struct open_node *node, int64_t line)
{
    struct span url = text_of(parser, node->url);
    struct frame_info info = {
        .name = text_of(parser, node->name),
        .line = line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0,
    };

    span_take_prefix(&url, "file://");
    info.file = profile_string(parser->profile, url);
    if (info.name.length == 0)
        info.name = symbol_anonymous(parser->profile, url, node->line);
    return symbol_frame(parser->profile, info);
}

static frame_id frame_of(struct parser *parser, const struct open_node *node, int64_t line)
{
    const int64_t lines[] = {node->line, line};
    uint64_t hash = text_index_hash((struct span){(const char *)lines, sizeof lines}, 0);

    hash = text_index_hash(text_of(parser, node->url), hash);
    hash = text_index_hash(text_of(parser, node->name), hash);

    const frame_id known = text_index_get(&parser->frame_of_text, hash);
    return known != NO_INDEX
               ? known
               : text_index_add(&parser->frame_of_text, hash, make_frame(parser, node, line));
}

/* Lines count from zero in a `callFrame`, and from one in the nested layout. */
static void parse_frame_member(struct parser *parser, struct open_node *node, int64_t first_line)
{
    struct json *json = parser->json;
    struct span text;
    int64_t line;

    if (json_key_is(json, "functionName") && json_string(json, &text))
        node->name = keep_text(parser, text);
    else if (json_key_is(json, "url") && json_string(json, &text))
        node->url = keep_text(parser, text);
    else if (json_key_is(json, "lineNumber") && json_integer(json, &line) && line < INT64_MAX)
        node->line = line + 1 - first_line;
}

static void parse_ticks(struct parser *parser)
{
    struct json *json = parser->json;

    for (struct json_loop items = json_array(json); json_next(&items);) {
        struct line_ticks entry = {0};
        for (struct json_loop members = json_object(json); json_next(&members);) {
            if (json_key_is(json, "line"))
                json_integer(json, &entry.line);
            else if (json_key_is(json, "ticks"))
                json_integer(json, &entry.ticks);
        }
        if (entry.line > 0 && entry.ticks > 0)
            ARRAY_PUSH(&parser->ticks, entry);
    }
}

static void parse_node_member(struct parser *parser, struct open_node *node)
{
    struct json *json = parser->json;

    if (json_key_is(json, "id"))
        json_integer(json, &node->id);
    else if (json_key_is(json, "parent"))
        json_integer(json, &node->parent);
    else if (json_key_is(json, "hitCount"))
        json_integer(json, &node->hits);
    else if (json_key_is(json, "selfSize"))
        json_integer(json, &node->size);
    else if (json_key_is(json, "children"))
        node->children = json_array(json);
    else if (json_key_is(json, "positionTicks"))
        parse_ticks(parser);
    else if (json_key_is(json, "callFrame"))
        for (struct json_loop members = json_object(json); json_next(&members);)
            parse_frame_member(parser, node, 0);
    else
        parse_frame_member(parser, node, 1);
}

static void open_node(struct parser *parser)
{
    ARRAY_PUSH(&parser->open, (struct open_node){.members = json_object(parser->json),
                                                 .id = NO_NODE,
                                                 .parent = NO_NODE,
                                                 .first_text = parser->texts.length,
                                                 .first_child = parser->children.count,
                                                 .first_tick = parser->ticks.count});
}

static void add_node(struct parser *parser, const struct open_node *node)
{
    struct sample_tree *tree = &parser->out->tree;
    const struct sample_tree_node row = {
        .id = node->id,
        .size = node->size,
        .frame = frame_of(parser, node, node->line),
        .role = role_of(text_of(parser, node->name), text_of(parser, node->url)),
        .first_line = tree->lines.count,
        .line_count = parser->ticks.count - node->first_tick,
    };

    ARRAY_PUSH(&tree->nodes, row);
    for (uint32_t i = node->first_tick; i < parser->ticks.count; i++) {
        const struct line_ticks *entry = &parser->ticks.items[i];
        ARRAY_PUSH(&tree->lines,
                   (struct sample_tree_line){entry->ticks, frame_of(parser, node, entry->line)});
    }
    parser->ticks.count = node->first_tick;
    buffer_resize(&parser->texts, node->first_text);
}

static void close_node(struct parser *parser)
{
    struct open_node node = parser->open.items[--parser->open.count];
    struct cpuprofile *out = parser->out;

    /* A profile without samples may have no ids either. */
    if (node.id == NO_NODE)
        node.id = NO_NODE + 1 + out->tree.nodes.count;
    add_node(parser, &node);
    if (node.parent != NO_NODE)
        ARRAY_PUSH(&out->tree.links, (struct sample_tree_link){node.id, node.parent});
    if (node.hits > 0)
        ARRAY_PUSH(&out->counts, (struct cpuprofile_count){node.id, node.hits});
    for (uint32_t i = node.first_child; i < parser->children.count; i++)
        ARRAY_PUSH(&out->tree.links, (struct sample_tree_link){parser->children.items[i], node.id});
    parser->children.count = node.first_child;
    if (parser->open.count > 0)
        ARRAY_PUSH(&parser->children, node.id);
}

/* Children are ids, or nodes themselves. */
static void parse_node(struct parser *parser)
{
    int64_t child;

    open_node(parser);
    while (parser->open.count > 0) {
        struct open_node *node = &ARRAY_LAST(&parser->open);
        if (json_next(&node->children)) {
            if (json_integer(parser->json, &child))
                ARRAY_PUSH(&parser->children, child);
            else
                open_node(parser);
        } else if (json_next(&node->members)) {
            parse_node_member(parser, node);
        } else if (json_whole(parser->json) || node->name.length > 0) {
            close_node(parser);
        } else {
            parser->children.count = node->first_child;
            parser->ticks.count = node->first_tick;
            parser->open.count--;
        }
    }
}

/* The lists run side by side, so a bad item keeps its place as `fallback`. */
static int64_t parse_item(struct json *json, unsigned scale, int64_t fallback)
{
    int64_t value = fallback;

    if (!json_decimal(json, scale, &value) && fallback != NO_NODE)
        json_skip_record(json, N_("a sample's time is not a number"));
    return value;
}

static void parse_list(struct cpuprofile *out, struct json *json)
{
    struct json_loop items = json_array(json);

    if (json_key_is(json, "samples")) {
        while (json_next(&items))
            ARRAY_PUSH(&out->samples, parse_item(json, 0, NO_NODE));
    } else if (json_key_is(json, "timeDeltas")) {
        while (json_next(&items))
            ARRAY_PUSH(&out->deltas, parse_item(json, MICROSECONDS, 0));
    } else if (json_key_is(json, "timestamps")) {
        for (int64_t time = 0; json_next(&items);) {
            time = parse_item(json, MICROSECONDS, time);
            ARRAY_PUSH(&out->timestamps, time);
        }
    }
}

static void parse_member(struct parser *parser)
{
    struct cpuprofile *out = parser->out;
    struct json *json = parser->json;

    if (json_key_is(json, "nodes")) {
        for (struct json_loop items = json_array(json); json_next(&items);)
            parse_node(parser);
    } else if (json_key_is(json, "head")) {
        out->is_nested = true;
        parse_node(parser);
    } else if (json_key_is(json, "startTime")) {
        json_decimal(json, MICROSECONDS, &out->start);
        json_decimal(json, SECONDS, &out->start_seconds);
    } else if (json_key_is(json, "endTime")) {
        json_decimal(json, MICROSECONDS, &out->end);
        json_decimal(json, SECONDS, &out->end_seconds);
    } else {
        parse_list(out, json);
    }
}

void cpuprofile_parse(struct cpuprofile *cpuprofile, struct json *json, struct profile *profile)
{
    struct parser parser = {.out = cpuprofile, .json = json, .profile = profile};

    for (struct json_loop members = json_object(json); json_next(&members);) {
        if (json_key_is(json, "cpuProfile") || json_key_is(json, "profile"))
            for (struct json_loop inner = json_object(json); json_next(&inner);)
                parse_member(&parser);
        else
            parse_member(&parser);
    }
    ARRAY_FREE(&parser.open);
    ARRAY_FREE(&parser.children);
    ARRAY_FREE(&parser.ticks);
    buffer_free(&parser.texts);
    text_index_free(&parser.frame_of_text);
}

void cpuprofile_append(struct cpuprofile *cpuprofile, const struct cpuprofile *piece)
{
    for (uint32_t i = 0; i < piece->tree.nodes.count; i++) {
        ARRAY_PUSH(&cpuprofile->tree.nodes, piece->tree.nodes.items[i]);
        ARRAY_LAST(&cpuprofile->tree.nodes).line_count = 0;
    }
    for (uint32_t i = 0; i < piece->tree.links.count; i++)
        ARRAY_PUSH(&cpuprofile->tree.links, piece->tree.links.items[i]);
    for (uint32_t i = 0; i < piece->samples.count; i++) {
        ARRAY_PUSH(&cpuprofile->samples, piece->samples.items[i]);
        ARRAY_PUSH(&cpuprofile->deltas, i < piece->deltas.count ? piece->deltas.items[i] : 0);
    }
    if (cpuprofile->start == 0)
        cpuprofile->start = piece->start;
}

/* Giving the samples their times */

static void add_hit(struct cpuprofile *cpuprofile, int64_t time, int64_t node, int64_t count)
{
    ARRAY_PUSH(
        &cpuprofile->tree.hits,
        (struct sample_tree_hit){.time = time, .node = node, .observations = (uint32_t)count});
}

/* A negative delta is a sample that came late; sample_tree_finish puts it in its place. */
static bool time_by_deltas(struct cpuprofile *cpuprofile)
{
    int64_t time = cpuprofile->start;

    for (uint32_t i = 0; i < MIN(cpuprofile->samples.count, cpuprofile->deltas.count); i++) {
        if (__builtin_add_overflow(time, cpuprofile->deltas.items[i], &time))
            return false;
        add_hit(cpuprofile, time, cpuprofile->samples.items[i], 1);
    }
    return true;
}

static void time_by_timestamps(struct cpuprofile *cpuprofile)
{
    for (uint32_t i = 0; i < MIN(cpuprofile->samples.count, cpuprofile->timestamps.count); i++)
        add_hit(cpuprofile, cpuprofile->timestamps.items[i], cpuprofile->samples.items[i], 1);
}

/* Zero where the file does not tell. */
static int64_t duration_of(const struct cpuprofile *cpuprofile)
{
    const bool in_seconds = cpuprofile->is_nested && cpuprofile->end_seconds > 0;
    const int64_t start = in_seconds ? cpuprofile->start_seconds : cpuprofile->start;
    const int64_t end = in_seconds ? cpuprofile->end_seconds : cpuprofile->end;

    return start >= 0 && end > start ? end - start : 0;
}

static void spread_samples(struct cpuprofile *cpuprofile)
{
    const uint32_t count = cpuprofile->samples.count;
    const int64_t duration = duration_of(cpuprofile);

    for (uint32_t i = 0; i < count; i++)
        add_hit(cpuprofile, units_scale(duration, i, count), cpuprofile->samples.items[i], 1);
    add_hit(cpuprofile, duration, NO_NODE, 0);
}

static bool spread_counts(struct cpuprofile *cpuprofile)
{
    const int64_t duration = duration_of(cpuprofile);
    int64_t total = 0, before = 0;

    for (uint32_t i = 0; i < cpuprofile->counts.count; i++) {
        if (cpuprofile->counts.items[i].hits > INT32_MAX)
            return false;
        total += cpuprofile->counts.items[i].hits;
    }
    for (uint32_t i = 0; i < cpuprofile->counts.count; i++) {
        const struct cpuprofile_count *count = &cpuprofile->counts.items[i];
        add_hit(cpuprofile, units_scale(duration, before, total), count->node, count->hits);
        before += count->hits;
    }
    add_hit(cpuprofile, duration, NO_NODE, 0);
    cpuprofile->tree.untimed = true;
    return true;
}

/* False on overflow. */
static bool make_hits(struct cpuprofile *cpuprofile)
{
    if (cpuprofile->samples.count == 0)
        return cpuprofile->counts.count == 0 || spread_counts(cpuprofile);
    if (cpuprofile->deltas.count > 0)
        return time_by_deltas(cpuprofile);
    if (cpuprofile->timestamps.count > 0)
        time_by_timestamps(cpuprofile);
    else
        spread_samples(cpuprofile);
    return true;
}

bool cpuprofile_finish(struct cpuprofile *cpuprofile, struct import *import, thread_id thread,
                       const char *elapsed)
{
    struct sample_tree *tree = &cpuprofile->tree;

    if (!make_hits(cpuprofile)) {
        import->profile->overflowed = true;
        return false;
    }
    for (uint32_t i = tree->hits.count; i < cpuprofile->samples.count; i++)
        notes_add(&import->profile->notes, NOTE_SKIPPED_RECORDS, _("%s: a sample has no time"),
                  input_name(import->input));
    for (uint32_t i = 0; i < tree->hits.count; i++)
        tree->hits.items[i].thread = thread;
    return sample_tree_finish(tree, import, elapsed);
}

void cpuprofile_free(struct cpuprofile *cpuprofile)
{
    sample_tree_free(&cpuprofile->tree);
    ARRAY_FREE(&cpuprofile->samples);
    ARRAY_FREE(&cpuprofile->deltas);
    ARRAY_FREE(&cpuprofile->timestamps);
    ARRAY_FREE(&cpuprofile->counts);
    *cpuprofile = (struct cpuprofile){0};
}

static enum likeness detect(struct span head)
{
    const bool has_tree =
        json_has_key(head, "nodes") || json_has_key(head, "head") || json_has_key(head, "profile");

    if ((has_tree && span_find(head, "\"functionName\"")) || json_has_key(head, "timeDeltas"))
        return LIKENESS_CERTAIN;
    /* A long list of samples may come first; those of a trace are objects. */
    if (json_has_key(head, "timestamps") ||
        (json_has_key(head, "samples") && !span_find(head, "\"sf\"")))
        return LIKENESS_STRONG;
    return LIKENESS_NONE;
}

static bool read_file(struct import *import)
{
    struct cpuprofile cpuprofile = {0};
    struct json *json = json_open(import);

    cpuprofile_parse(&cpuprofile, json, import->profile);
    const bool usable =
        json_close(json) && cpuprofile_finish(&cpuprofile, import, NO_THREAD, METRIC_WALL);
    cpuprofile_free(&cpuprofile);
    return usable;
}

const struct format cpuprofile_format = {
    .name = "cpuprofile",
    .description = N_("CPU profiles of V8: Node.js, Chrome, Deno"),
    .detect = detect,
    .read = read_file,
};
