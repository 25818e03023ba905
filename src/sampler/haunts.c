#include "sampler/haunts.h"

enum kinship { KIN_NONE, KIN_SAME_PLACE, KIN_SAME_OBJECT };

struct glimpse haunts_glimpse(char state, const struct system_call *call)
{
    if (!call)
        return (struct glimpse){.state = state};
    return (struct glimpse){state, true, call->number, call->sp, call->pc, call->arguments[0]};
}

static enum kinship kinship_of(const struct glimpse *a, const struct glimpse *b)
{
    if (a->state != b->state || a->number != b->number || a->sp != b->sp || a->pc != b->pc)
        return KIN_NONE;
    return a->object == b->object ? KIN_SAME_OBJECT : KIN_SAME_PLACE;
}

void haunts_remember(struct haunts *haunts, const struct haunt *haunt)
{
    size_t replaced = 0;

    while (replaced + 1 < MAX_HAUNTS &&
           kinship_of(&haunts->latest[replaced].glimpse, &haunt->glimpse) != KIN_SAME_OBJECT)
        replaced++;
    memmove(&haunts->latest[1], &haunts->latest[0], replaced * sizeof *haunt);
    haunts->latest[0] = *haunt;
}

const struct haunt *haunts_recognise(struct haunts *haunts, const struct glimpse *glimpse)
{
    enum kinship closest = KIN_NONE;
    const struct haunt *found = NULL;

    if (!glimpse->has_call)
        return haunts->brief.glimpse.state == glimpse->state ? &haunts->brief : NULL;
    for (const struct haunt *haunt = haunts->latest; haunt < haunts->latest + MAX_HAUNTS; haunt++) {
        const enum kinship kinship = kinship_of(&haunt->glimpse, glimpse);
        if (kinship > closest) {
            closest = kinship;
            found = haunt;
        }
    }
    if (found)
        haunts->brief = *found;
    return found;
}
