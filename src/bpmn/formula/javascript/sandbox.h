/* Runs code in a JavaScript heap that is as good as new, within the limits on work, memory and stack.
 *
 * A heap is set up once, and put back from a copy after each use. So nothing passes from one use to the next, and a use
 * can end at any moment by a jump that no script can catch. Any call into Duktape may be that moment: what C code owns
 * across such a call must be freed by the caller of sandbox_run. */
#pragma once

#include "bpmn/formula/javascript/duktape_build.h"

#include <glib.h>

typedef struct {
    void (*set_up)(duk_context *ctx);           /* For a new heap. It is the same function for all jobs. */
    void (*body)(duk_context *ctx, void *data); /* It must catch what JavaScript throws. */
    void *data;
    int64_t now;
    /* Results. */
    int64_t ticks;
    int line; /* Where a limit was met, or 0. */
} SandboxJob;

/* On any thread, also from inside another job, whose work and stack it then shares. A limit is PAWL_ERROR_PROCESS. */
bool sandbox_run(SandboxJob *job, GError **error);
/* The data of this thread's job. */
void *sandbox_data(void);
/* Leaves the job's body at once, as if it had returned. */
G_GNUC_NORETURN void sandbox_leave(void);
