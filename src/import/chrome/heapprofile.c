/* V8's .heapprofile: the nested nodes of an old CPU profile, each with the bytes that it holds. */
#include "base/i18n.h"
#include "import/chrome/cpuprofile.h"

static bool read_heapprofile(struct import *import)
{
    struct profile *profile = import->profile;
    const metric_id metric = profile_metric(profile, span_of("inuse_space"), span_of(UNIT_BYTES));
    struct cpuprofile parsed = {0};
    struct json *json = json_open(import);

    profile->metrics.items[metric].is_level = true;
    cpuprofile_parse(&parsed, json, profile);

    const bool usable = json_close(json) && sample_tree_add_sizes(&parsed.tree, import, metric);
    cpuprofile_free(&parsed);
    return usable;
}

static enum likeness detect_heapprofile(struct span head)
{
    return (json_has_key(head, "head") || json_has_key(head, "profile")) &&
                   span_find(head, "\"selfSize\"")
               ? LIKENESS_CERTAIN
               : LIKENESS_NONE;
}

const struct format heapprofile_format = {
    .name = "heapprofile",
    .description = N_("sampled heap profiles of V8: Node.js, Chrome, Deno"),
    .detect = detect_heapprofile,
    .read = read_heapprofile,
};
