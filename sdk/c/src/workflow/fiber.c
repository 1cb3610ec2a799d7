/* swapcontext() makes a system call for the signal mask, so a context serves only to enter a new stack, and all other
 * switches are jumps. The fortified longjmp() would refuse those. */
#undef _FORTIFY_SOURCE

#include "workflow/fiber.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#elif defined(__SANITIZE_THREAD__)
#include <sanitizer/tsan_interface.h>
#endif

/* Wider than a page, so that a large frame does not step over it. */
#define GUARD_BYTES ((size_t)65536)
#define SPARE_MAX 1024

/* One end of a switch. */
typedef struct {
    jmp_buf jump;
    const void *bottom;
    size_t size;
    void *sanitizer_state;
} Side;

struct Fiber {
    GList link;
    char *memory;
    void (*run)(void *data); /* NULL once it has returned. */
    void *data;
    bool was_entered;
    Side inside;
    Side outside;
};

static _Thread_local Fiber *entering;

static inline __attribute__((always_inline)) void announce(G_GNUC_UNUSED Side *from, G_GNUC_UNUSED Side *to)
{
#if defined(__SANITIZE_ADDRESS__)
    __sanitizer_start_switch_fiber(&from->sanitizer_state, to->bottom, to->size);
#elif defined(__SANITIZE_THREAD__)
    from->sanitizer_state = __tsan_get_current_fiber();
    if (to->sanitizer_state == NULL)
        to->sanitizer_state = __tsan_create_fiber(0);
    __tsan_switch_to_fiber(to->sanitizer_state, 0);
#endif
}

static void arrive(G_GNUC_UNUSED Side *at, G_GNUC_UNUSED Side *from)
{
#if defined(__SANITIZE_ADDRESS__)
    __sanitizer_finish_switch_fiber(at->sanitizer_state, &from->bottom, &from->size);
#endif
}

static void switch_sides(Side *from, Side *to)
{
    if (_setjmp(from->jump) == 0) {
        announce(from, to);
        _longjmp(to->jump, 1);
    }
    arrive(from, to);
}

static void serve(void)
{
    Fiber *fiber = entering;
    arrive(&fiber->inside, &fiber->outside);
    for (;;) {
        fiber->run(fiber->data);
        fiber->run = NULL;
        fiber_yield(fiber);
    }
}

static void enter(Fiber *fiber)
{
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = fiber->memory + GUARD_BYTES, .ss_size = fiber->inside.size};
    context.uc_link = NULL;
    makecontext(&context, serve, 0);
    entering = fiber;
    fiber->was_entered = true;
    if (_setjmp(fiber->outside.jump) == 0) {
        announce(&fiber->outside, &fiber->inside);
        setcontext(&context);
    }
    arrive(&fiber->outside, &fiber->inside);
}

static Fiber *allocate(size_t stack_size)
{
    char *memory = mmap(NULL, GUARD_BYTES + stack_size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    if (mprotect(memory, GUARD_BYTES, PROT_NONE) != 0) {
        munmap(memory, GUARD_BYTES + stack_size);
        return NULL;
    }
    Fiber *fiber = g_new0(Fiber, 1);
    fiber->link.data = fiber;
    fiber->memory = memory;
    fiber->inside.bottom = memory + GUARD_BYTES;
    fiber->inside.size = stack_size;
    return fiber;
}

static void destroy(Fiber *fiber)
{
#if defined(__SANITIZE_ADDRESS__)
    __asan_unpoison_memory_region(fiber->inside.bottom, fiber->inside.size);
#elif defined(__SANITIZE_THREAD__)
    if (fiber->was_entered)
        __tsan_destroy_fiber(fiber->inside.sanitizer_state);
#endif
    munmap(fiber->memory, GUARD_BYTES + fiber->inside.size);
    g_free(fiber);
}

Fiber *fiber_new(Fibers *fibers, void (*run)(void *data), void *data)
{
    GList *spare = g_queue_pop_head_link(&fibers->spare);
    Fiber *fiber = spare != NULL ? spare->data : allocate(fibers->stack_size);
    if (fiber != NULL) {
        fiber->run = run;
        fiber->data = data;
    }
    return fiber;
}

bool fiber_resume(Fiber *fiber)
{
    if (fiber->was_entered)
        switch_sides(&fiber->outside, &fiber->inside);
    else
        enter(fiber);
    return fiber->run != NULL;
}

void fiber_yield(Fiber *fiber)
{
    switch_sides(&fiber->inside, &fiber->outside);
}

void fiber_free(Fibers *fibers, Fiber *fiber)
{
    if (fiber->run == NULL && fibers->spare.length < SPARE_MAX)
        g_queue_push_head_link(&fibers->spare, &fiber->link);
    else
        destroy(fiber);
}

void fibers_clear(Fibers *fibers)
{
    for (GList *link; (link = g_queue_pop_head_link(&fibers->spare)) != NULL;)
        destroy(link->data);
}
