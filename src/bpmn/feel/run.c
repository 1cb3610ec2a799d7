#include "bpmn/feel/run.h"

#include "base/error.h"
#include "base/limits.h"

#define STEPS_PER_COST 50
#define BYTES_PER_COST 512
/* What the allocator and the list of kept things take for each. */
#define KEEPING_BYTES 64

typedef struct {
    void *thing;
    GDestroyNotify destroy;
} Kept;

FeelRun *feel_run_new(Scope *scope)
{
    FeelRun *run = g_new0(FeelRun, 1);
    run->scope = scope;
    run->kept = g_array_new(false, false, sizeof(Kept));
    return run;
}

void feel_run_free(FeelRun *run)
{
    run->scope->cost +=
        MIN(run->steps, FEEL_STEPS_MAX) / STEPS_PER_COST + MIN(run->bytes, FEEL_MEMORY_BYTES_MAX) / BYTES_PER_COST;
    for (guint i = 0; i < run->kept->len; i++) {
        const Kept *kept = &g_array_index(run->kept, Kept, i);
        kept->destroy(kept->thing);
    }
    g_array_unref(run->kept);
    g_clear_error(&run->error);
    g_free(run);
}

bool feel_fail(FeelRun *run, const char *format, ...)
{
    if (run->error != NULL)
        return false;
    va_list arguments;
    va_start(arguments, format);
    run->error = g_error_new_valist(PAWL_ERROR, PAWL_ERROR_PROCESS, format, arguments);
    va_end(arguments);
    return false;
}

bool feel_spend(FeelRun *run, size_t steps)
{
    run->steps += steps;
    if (run->steps > FEEL_STEPS_MAX)
        return feel_fail(run, "FEEL has used up its %zu steps", FEEL_STEPS_MAX);
    return run->error == NULL;
}

bool feel_reserve(FeelRun *run, size_t bytes)
{
    run->bytes += bytes;
    if (run->bytes > FEEL_MEMORY_BYTES_MAX)
        return feel_fail(run, "FEEL has used up its %zu MiB of memory", FEEL_MEMORY_BYTES_MAX / MIB);
    return run->error == NULL;
}

bool feel_enter(FeelRun *run)
{
    if (run->depth >= FEEL_RUN_DEPTH_MAX)
        return feel_fail(run, "FEEL's calls or values are nested more than %d deep", FEEL_RUN_DEPTH_MAX);
    if (!feel_spend(run, 1))
        return false;
    run->depth++;
    return true;
}

void *feel_keep(FeelRun *run, void *thing, GDestroyNotify destroy)
{
    Kept kept = {thing, destroy};
    g_array_append_val(run->kept, kept);
    feel_reserve(run, KEEPING_BYTES);
    return thing;
}

void *feel_allocate(FeelRun *run, size_t size)
{
    feel_reserve(run, size);
    return feel_keep(run, g_malloc0(size), g_free);
}

void feel_append(FeelRun *run, GString *out, const char *bytes, size_t size)
{
    if (feel_reserve(run, size))
        g_string_append_len(out, bytes, size);
}
