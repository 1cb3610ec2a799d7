#include "base/memory.h"

#include <mimalloc.h>

/* A build with a sanitizer is linked without them. */
#pragma weak mi_collect
#pragma weak mi_option_set

#if MI_MALLOC_VERSION >= 212
#define DECOMMIT_DELAY mi_option_purge_delay
#else
#define DECOMMIT_DELAY mi_option_decommit_delay
#endif
/* mimalloc looks at the time only when it is next used, which an idle thread never does. */
#define DECOMMIT_DELAY_MILLISECONDS 25

void memory_begin_giving_back(void)
{
    if (mi_option_set != NULL)
        mi_option_set(DECOMMIT_DELAY, 0);
}

void memory_end_giving_back(void)
{
    if (mi_option_set == NULL)
        return;
    mi_collect(true);
    mi_option_set(DECOMMIT_DELAY, DECOMMIT_DELAY_MILLISECONDS);
}
