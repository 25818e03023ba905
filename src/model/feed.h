/*
 * A bounded queue of samples from one thread to another. Putting never waits for the taker:
 * when the queue is full it merges equal samples.
 */
#ifndef TPROF_MODEL_FEED_H
#define TPROF_MODEL_FEED_H

#include "base/error.h"
#include "model/profile.h"

struct feed;

struct feed *feed_new(struct error *error);
void feed_free(struct feed *feed);

/*
 * Copies the batch's samples and notes. Pass the same profile each time, and clear its samples
 * and notes once every feed has them.
 */
void feed_put(struct feed *feed, const struct profile *batch);

/* Says that nothing more will come. */
void feed_close(struct feed *feed);

/* Readable while there is something to take, or the feed is closed. */
int feed_descriptor(const struct feed *feed);

/* Moves what has come into `profile`, the same each time. False once that was the last. */
bool feed_take(struct feed *feed, struct profile *profile);

#endif
