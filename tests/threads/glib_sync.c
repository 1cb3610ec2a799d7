/* Tells ThreadSanitizer how GLib synchronises. GLib's locks are futexes, and the library is not instrumented, so it
 * would see none of that. The linker sends Pawl's calls here; rules.mk finds their names in this file. Each wrapper
 * says only what GLib guarantees, so that it hides no race. */
#include <glib.h>
#include <sanitizer/tsan_interface.h>
#include <stdbool.h>

#define WRAP(Result, name, ...)                                                                                        \
    Result real_##name(__VA_ARGS__) __asm__("__real_" #name);                                                          \
    Result wrapped_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                                       \
    Result wrapped_##name(__VA_ARGS__)

void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);

/* For a call that allocates and copies under a lock of GLib's own. The sanitizer intercepts that, but not the lock. */
#define UNWATCHED(statement)                                                                                           \
    do {                                                                                                               \
        AnnotateIgnoreWritesBegin(__FILE__, __LINE__);                                                                 \
        statement;                                                                                                     \
        AnnotateIgnoreWritesEnd(__FILE__, __LINE__);                                                                   \
    } while (0)

/* ---- Mutexes and conditions ---- */

WRAP(void, g_mutex_lock, GMutex *mutex)
{
    __tsan_mutex_pre_lock(mutex, 0);
    real_g_mutex_lock(mutex);
    __tsan_mutex_post_lock(mutex, 0, 0);
}

WRAP(void, g_mutex_unlock, GMutex *mutex)
{
    __tsan_mutex_pre_unlock(mutex, 0);
    real_g_mutex_unlock(mutex);
    __tsan_mutex_post_unlock(mutex, 0);
}

WRAP(void, g_mutex_clear, GMutex *mutex)
{
    __tsan_mutex_destroy(mutex, 0);
    real_g_mutex_clear(mutex);
}

static void note_unlocked(GMutex *mutex)
{
    __tsan_mutex_pre_unlock(mutex, 0);
    __tsan_mutex_post_unlock(mutex, 0);
}

static void note_locked(GMutex *mutex)
{
    __tsan_mutex_pre_lock(mutex, 0);
    __tsan_mutex_post_lock(mutex, 0, 0);
}

WRAP(void, g_cond_wait, GCond *condition, GMutex *mutex)
{
    note_unlocked(mutex);
    real_g_cond_wait(condition, mutex);
    note_locked(mutex);
}

WRAP(gboolean, g_cond_wait_until, GCond *condition, GMutex *mutex, gint64 end)
{
    note_unlocked(mutex);
    gboolean is_signalled = real_g_cond_wait_until(condition, mutex, end);
    note_locked(mutex);
    return is_signalled;
}

/* ---- Queues and pools: what came before an item was given comes before what follows its taking ---- */

static void *note_taken(void *item)
{
    if (item != NULL)
        __tsan_acquire(item);
    return item;
}

WRAP(void, g_async_queue_push, GAsyncQueue *queue, void *item)
{
    __tsan_release(item);
    UNWATCHED(real_g_async_queue_push(queue, item));
}

WRAP(void, g_async_queue_push_front, GAsyncQueue *queue, void *item)
{
    __tsan_release(item);
    UNWATCHED(real_g_async_queue_push_front(queue, item));
}

WRAP(void *, g_async_queue_pop, GAsyncQueue *queue)
{
    return note_taken(real_g_async_queue_pop(queue));
}

WRAP(void *, g_async_queue_try_pop, GAsyncQueue *queue)
{
    return note_taken(real_g_async_queue_try_pop(queue));
}

WRAP(void *, g_async_queue_timeout_pop, GAsyncQueue *queue, guint64 timeout)
{
    return note_taken(real_g_async_queue_timeout_pop(queue, timeout));
}

typedef struct {
    GFunc work;
    void *context;
    bool is_serial; /* It has one thread at a time, though not always the same. */
} Pool;

static void work_in_pool(void *item, void *data)
{
    Pool *pool = data;
    note_taken(item);
    if (pool->is_serial)
        __tsan_acquire(pool);
    pool->work(item, pool->context);
    __tsan_release(pool);
}

WRAP(GThreadPool *, g_thread_pool_new, GFunc work, void *context, int threads, gboolean is_exclusive, GError **error)
{
    Pool *pool = g_memdup2(&(Pool){work, context, threads == 1}, sizeof(Pool));
    GThreadPool *made;
    UNWATCHED(made = real_g_thread_pool_new(work_in_pool, pool, threads, is_exclusive, error));
    return made;
}

WRAP(gboolean, g_thread_pool_push, GThreadPool *pool, void *item, GError **error)
{
    __tsan_release(item);
    gboolean is_pushed;
    UNWATCHED(is_pushed = real_g_thread_pool_push(pool, item, error));
    return is_pushed;
}

WRAP(void, g_thread_pool_free, GThreadPool *pool, gboolean drops_items, gboolean waits)
{
    Pool *own;
    UNWATCHED(own = pool->user_data);
    UNWATCHED(real_g_thread_pool_free(pool, drops_items, waits));
    if (waits)
        g_free(note_taken(own));
}

/* ---- Initialisers. The fast paths are inline atomics, which the sanitizer sees. ---- */

WRAP(gboolean, g_once_init_enter, volatile void *location)
{
    gboolean is_first;
    UNWATCHED(is_first = real_g_once_init_enter(location));
    __tsan_acquire((void *)location);
    return is_first;
}

WRAP(void, g_once_init_leave, volatile void *location, gsize result)
{
    __tsan_release((void *)location);
    UNWATCHED(real_g_once_init_leave(location, result));
}

typedef struct {
    GOnce *once;
    GThreadFunc make;
    void *argument;
} Making;

static void *make_once(void *data)
{
    const Making *making = data;
    void *made = making->make(making->argument);
    __tsan_release((void *)&making->once->status);
    return made;
}

WRAP(void *, g_once_impl, GOnce *once, GThreadFunc make, void *argument)
{
    void *made;
    UNWATCHED(made = real_g_once_impl(once, make_once, &(Making){once, make, argument}));
    __tsan_acquire((void *)&once->status);
    return made;
}

/* ---- Reference counts: each holder's use comes before the last one's freeing ---- */

WRAP(gboolean, g_atomic_ref_count_dec, gatomicrefcount *count)
{
    return __atomic_fetch_sub(count, 1, __ATOMIC_ACQ_REL) == 1;
}

WRAP(void, g_atomic_ref_count_inc, gatomicrefcount *count)
{
    __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
}

WRAP(gboolean, g_atomic_ref_count_compare, gatomicrefcount *count, int value)
{
    return __atomic_load_n(count, __ATOMIC_ACQUIRE) == value;
}

static _Thread_local GDestroyNotify clear_box;

static void clear_last(void *box)
{
    GDestroyNotify clear = clear_box;
    __tsan_acquire(box);
    if (clear != NULL)
        clear(box);
}

WRAP(void, g_atomic_rc_box_release_full, void *box, GDestroyNotify clear)
{
    __tsan_release(box);
    clear_box = clear;
    real_g_atomic_rc_box_release_full(box, clear_last);
}

/* ---- Tables that GLib shares between threads ---- */

WRAP(GQuark, g_quark_from_static_string, const char *name)
{
    GQuark quark;
    UNWATCHED(quark = real_g_quark_from_static_string(name));
    return quark;
}

/* The first error makes the lock of GLib's table of domains, and publishes it by an atomic that the sanitizer cannot
 * see. */
__attribute__((constructor)) static void make_first_error(void)
{
    g_error_free(g_error_new_literal(G_THREAD_ERROR, G_THREAD_ERROR_AGAIN, ""));
}
