#include "wire/linger.h"

#include <errno.h>
#include <glib.h>
#include <stdatomic.h>
#include <unistd.h>

#define LINGER_MILLISECONDS 2000

typedef struct {
    uv_poll_t poll;
    uv_timer_t timer;
    int socket;
    int handles;
} Lingering;

static atomic_uint kept;

unsigned linger_count(void)
{
    return kept;
}

static void forget(uv_handle_t *handle)
{
    Lingering *lingering = handle->data;
    if (--lingering->handles == 0) {
        kept--;
        close(lingering->socket);
        g_free(lingering);
    }
}

static void give_up(uv_timer_t *timer)
{
    uv_close((uv_handle_t *)&((Lingering *)timer->data)->poll, forget);
    uv_close((uv_handle_t *)timer, forget);
}

static void discard(uv_poll_t *poll, int status, G_GNUC_UNUSED int events)
{
    Lingering *lingering = poll->data;
    char bytes[65536];
    ssize_t size = status < 0 ? 0 : recv(lingering->socket, bytes, sizeof bytes, 0);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        give_up(&lingering->timer);
}

void linger(uv_loop_t *loop, int socket)
{
    Lingering *lingering = g_new0(Lingering, 1);
    lingering->socket = dup(socket);
    if (lingering->socket < 0 || uv_poll_init(loop, &lingering->poll, lingering->socket) != 0) {
        close(lingering->socket);
        g_free(lingering);
        return;
    }
    kept++;
    shutdown(socket, SHUT_WR);
    uv_timer_init(loop, &lingering->timer);
    lingering->poll.data = lingering->timer.data = lingering;
    lingering->handles = 2;
    uv_poll_start(&lingering->poll, UV_READABLE, discard);
    uv_timer_start(&lingering->timer, give_up, LINGER_MILLISECONDS, 0);
}
