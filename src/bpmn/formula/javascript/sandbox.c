#include "bpmn/formula/javascript/sandbox.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/zone.h"
#include "bpmn/formula/javascript/arena.h"

#include <math.h>
#include <setjmp.h>
#include <string.h>

#define ALLOCATION_TICKS 16
#define CALL_TICKS 16
#define ZONE_TICKS 1000

typedef struct {
    Arena *arena;
    Arena *as_new;
    duk_context *ctx;
} Heap;

typedef struct Use Use;
struct Use {
    SandboxJob *job;
    Heap *heap;
    Use *outer;
    int depth;
    uintptr_t stack_start;
    const char *limit; /* The one that was met. */
    jmp_buf end;
};

_Thread_local int64_t sandbox_ticks_left;
static _Thread_local Use *use;

static GMutex idle_lock;
static GQueue idle_heaps = G_QUEUE_INIT;

void sandbox_leave(void)
{
    longjmp(use->end, 1);
}

static G_GNUC_NORETURN void stop(const char *limit)
{
    int64_t left = sandbox_ticks_left;
    sandbox_ticks_left = INT64_MAX;
    use->job->line = duktape_script_line(use->heap->ctx);
    sandbox_ticks_left = left;
    use->limit = limit;
    sandbox_leave();
}

void sandbox_out_of_time(void)
{
    stop("it does more work than a script may, which is about a second's worth at most");
}

void sandbox_check_stack(void)
{
    sandbox_charge(CALL_TICKS);
    if (use->stack_start - (uintptr_t)__builtin_frame_address(0) > SCRIPT_STACK_MAX)
        stop("its calls nest too deeply");
}

void *sandbox_data(void)
{
    return use->job->data;
}

int64_t sandbox_now(void)
{
    return use->job->now;
}

double sandbox_random(void)
{
    return g_random_double();
}

int sandbox_zone_offset(double time)
{
    sandbox_charge(ZONE_TICKS);
    int64_t instant = isnan(time) ? 0 : (int64_t)CLAMP(time, (double)TIME_MIN, (double)TIME_MAX);
    return (int)((zone_wall_time(zone_local(), instant) - instant) / SECOND);
}

static void *allocate(void *arena, size_t size)
{
    sandbox_charge(ALLOCATION_TICKS);
    void *block = arena_allocate(arena, size);
    if (block == NULL)
        stop("it needs more memory than a script may have");
    return block;
}

static void release(void *arena, void *block)
{
    arena_release(arena, block);
}

static void *reallocate(void *arena, void *block, size_t size)
{
    size_t room = block == NULL ? 0 : arena_block_size(block);
    if (size <= room && size > room / 2)
        return block;
    void *moved = allocate(arena, size);
    sandbox_charge((int64_t)MIN(size, room) / BYTES_PER_TICK);
    if (block != NULL)
        memcpy(moved, block, MIN(size, room));
    arena_release(arena, block);
    return moved;
}

static void on_fatal(G_GNUC_UNUSED void *arena, G_GNUC_UNUSED const char *message)
{
    stop("the JavaScript engine cannot go on with it");
}

static Heap *take_heap(void)
{
    g_mutex_lock(&idle_lock);
    Heap *heap = g_queue_pop_head(&idle_heaps);
    g_mutex_unlock(&idle_lock);
    Arena *arena = heap == NULL ? arena_new() : NULL;
    return arena == NULL ? heap : g_memdup2(&(Heap){.arena = arena}, sizeof(Heap));
}

static void give_back(Heap *heap)
{
    arena_restore(heap->arena, heap->as_new);
    g_mutex_lock(&idle_lock);
    g_queue_push_head(&idle_heaps, heap);
    g_mutex_unlock(&idle_lock);
}

/* No job pays for this, and no limit can cut it short. */
static void set_up(Heap *heap)
{
    uintptr_t stack_start = use->stack_start;
    use->stack_start = (uintptr_t)__builtin_frame_address(0) + KIB;
    sandbox_ticks_left = INT64_MAX;
    heap->ctx = duk_create_heap(allocate, reallocate, release, heap->arena, on_fatal);
    use->job->set_up(heap->ctx);
    duk_gc(heap->ctx, DUK_GC_COMPACT);
    heap->as_new = arena_save(heap->arena);
    use->stack_start = stack_start;
}

static void enter(void)
{
    if (setjmp(use->end) == 0)
        use->job->body(use->heap->ctx, use->job->data);
}

bool sandbox_run(SandboxJob *job, GError **error)
{
    Use own = {.job = job, .outer = use};
    own.depth = use == NULL ? 1 : use->depth + 1;
    own.stack_start = use == NULL ? (uintptr_t)__builtin_frame_address(0) : use->stack_start;
    int64_t ticks_at_start = use == NULL ? SCRIPT_TICKS_MAX : sandbox_ticks_left;
    if (own.depth > SCRIPT_NESTING_MAX)
        return fail(error, PAWL_ERROR_PROCESS, "scripts set each other off more than %d deep", SCRIPT_NESTING_MAX);
    own.heap = take_heap();
    if (own.heap == NULL)
        return fail(error, PAWL_ERROR_PROCESS, "the server has no memory for a script");
    use = &own;
    if (own.heap->ctx == NULL)
        set_up(own.heap);
    sandbox_ticks_left = ticks_at_start;
    enter();
    use = own.outer;
    give_back(own.heap);
    job->ticks = ticks_at_start - MAX(sandbox_ticks_left, 0);
    return own.limit == NULL || fail(error, PAWL_ERROR_PROCESS, "%s", own.limit);
}
