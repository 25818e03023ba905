/* Takes the place of the files that sample, where the sampler cannot be built. */
#include "base/i18n.h"
#include "cli/flight_loop.h"
#include "cli/process_list.h"
#include "cli/sampling.h"

static bool refuse(struct error *error)
{
    return FAIL(error, "%s",
                _("this tprof was built without the sampler, which needs aarch64 Linux, or "
                  "x86-64 Linux and libunwind-ptrace; it can only view files"));
}

bool process_list_choose(struct display display, struct process_selection *selection,
                         struct error *error)
{
    (void)display;
    (void)selection;
    return refuse(error);
}

bool flight_loop_run(struct run_state *run)
{
    return refuse(&run->error);
}

bool sampling_run(struct run_state *run)
{
    return refuse(&run->error);
}
