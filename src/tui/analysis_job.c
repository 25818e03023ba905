#include "tui/analysis_job.h"

#include "base/interrupt.h"

#include <sys/eventfd.h>
#include <unistd.h>

/* Fewer stacks and samples than this take some milliseconds. */
enum { ROWS_WORTH_A_THREAD = 100000 };

struct analysis_job {
    const struct profile *profile;
    struct query query; /* without the search, whose pattern the screen goes on using */
    struct analysis *result;
    struct error error;
    pthread_t thread;
    int done;
};

static void *run(void *argument)
{
    struct analysis_job *job = argument;

    job->result = analysis_of_prepared(job->profile, &job->query, &job->error);
    eventfd_write(job->done, 1);
    return NULL;
}

static void free_job(struct analysis_job *job)
{
    if (job->done >= 0)
        close(job->done);
    query_free(&job->query);
    free(job);
}

bool analysis_job_is_worthwhile(const struct profile *profile)
{
    return (uint64_t)profile->stacks.nodes.count + profile->samples.count >= ROWS_WORTH_A_THREAD;
}

struct analysis_job *analysis_job_start(struct profile *profile, const struct query *query)
{
    if (!analysis_job_is_worthwhile(profile))
        return NULL;

    struct analysis_job *job = memory_zeroed(1, sizeof *job);
    analysis_prepare(profile, query);
    job->profile = profile;
    query_copy(&job->query, query);
    query_set_search(&job->query, NULL);
    job->done = eventfd(0, EFD_CLOEXEC);
    if (job->done >= 0 && interrupt_start_thread(&job->thread, run, job) == 0)
        return job;
    free_job(job);
    return NULL;
}

int analysis_job_descriptor(const struct analysis_job *job)
{
    return job->done;
}

struct analysis *analysis_job_finish(struct analysis_job *job, const struct query *query,
                                     struct error *error)
{
    pthread_join(job->thread, NULL);

    struct analysis *analysis = job->result;
    *error = job->error;
    free_job(job);
    if (!analysis)
        return NULL;
    analysis->query = query;
    if (analysis_search(analysis, error))
        return analysis;
    analysis_free(analysis);
    return NULL;
}

void analysis_job_discard(struct analysis_job *job)
{
    if (!job)
        return;
    pthread_join(job->thread, NULL);
    analysis_free(job->result);
    free_job(job);
}
