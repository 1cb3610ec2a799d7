#include "system.h"

#include "errors.h"

#include <signal.h>

static bool lacks(pawl_error **error, const char *what, const char *reason)
{
    return give_error(error, error_new(PAWL_UNAVAILABLE, "system", NULL, "Cannot make %s: %s", what, reason));
}

bool thread_start(pthread_t *thread, void *(*run)(void *data), void *data, pawl_error **error)
{
    static const int LEFT_OPEN[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF};
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (size_t i = 0; i < G_N_ELEMENTS(LEFT_OPEN); i++)
        sigdelset(&blocked, LEFT_OPEN[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int status = pthread_create(thread, NULL, run, data);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status == 0 || lacks(error, "a thread", g_strerror(status));
}

bool loop_open(uv_loop_t *loop, uv_async_t *bell, uv_async_cb on_ring, void *data, pawl_error **error)
{
    int status = uv_loop_init(loop);
    if (status == 0 && (status = uv_async_init(loop, bell, on_ring)) != 0)
        uv_loop_close(loop);
    bell->data = data;
    return status == 0 || lacks(error, "an event loop", uv_strerror(status));
}

static void close_handle(uv_handle_t *handle, G_GNUC_UNUSED void *data)
{
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void loop_close(uv_loop_t *loop)
{
    uv_walk(loop, close_handle, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
}

void make_token(char token[TOKEN_SIZE])
{
    static const char DIGITS[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    /* A generator of its own is seeded by the kernel, whatever the program does with GLib's. */
    g_autoptr(GRand) random = g_rand_new();
    for (size_t i = 0; i < TOKEN_SIZE - 1; i++)
        token[i] = DIGITS[g_rand_int_range(random, 0, sizeof DIGITS - 1)];
    token[TOKEN_SIZE - 1] = '\0';
}
