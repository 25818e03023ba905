/* What the sampler's own threads ask of the kernel. */
#ifndef TPROF_SAMPLER_PROC_PRIORITY_H
#define TPROF_SAMPLER_PROC_PRIORITY_H

/* Gets the calling thread a CPU sooner: by short time slices, and by priority if it may. */
void priority_ask_for_prompt_wakeups(void);

/* Returns the new limit. A command must have been forked before, so that it keeps the old one. */
int priority_raise_descriptor_limit(void);

#endif
