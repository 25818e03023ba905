/* The former names of view_options.h. */
#include "views/view_options.h"
#define request view_options
#define request_apply view_options_apply
