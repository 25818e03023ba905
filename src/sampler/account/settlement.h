/* Turns what a ledger holds into charges, by the equations of doc/accounting.md. */
#ifndef TPROF_SAMPLER_ACCOUNT_SETTLEMENT_H
#define TPROF_SAMPLER_ACCOUNT_SETTLEMENT_H

#include "sampler/account/ledger.h"
#include "sampler/account/pool.h"

struct settlement {
    int64_t sleeps, preemptions; /* the switches of each kind since the last */
    bool in_windows;             /* its timer is on only at times */
    bool is_dense;               /* all its life had a timer with the period of brief threads */
    bool expects_stops;          /* to divide what its timer cannot see */
    bool final;
};

void ledger_settle(struct ledger *ledger, const struct settlement *settlement,
                   struct charges *charges);

/*
 * The last settlement of a thread that has ended. What it used after the last look, and all that
 * threads never looked at used, is paid from `pool`; this gives the pool its observations,
 * in the name of `thread`.
 */
void ledger_close(struct ledger *ledger, const struct settlement *settlement, struct pool *pool,
                  thread_id thread, struct charges *charges);

#endif
