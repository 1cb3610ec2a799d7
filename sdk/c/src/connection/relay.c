#include "connection/relay.h"

#include "system.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <sys/un.h>
#include <unistd.h>

typedef struct {
    char bytes[65536];
    size_t start;
    size_t end;
} Buffer;

struct Relay {
    pthread_t thread;
    CURLM *multi;
    CURL *easy;
    int listener;
    int near;
    Buffer outward;
    Buffer inward;
};

/* Ordered so that the larger of two stands for both. */
typedef enum {
    BLOCKED,
    MOVED,
    ENDED,
} Progress;

static bool is_empty(const Buffer *buffer)
{
    return buffer->start == buffer->end;
}

static Progress move_outward(Relay *relay)
{
    Buffer *buffer = &relay->outward;
    if (is_empty(buffer)) {
        ssize_t size = recv(relay->near, buffer->bytes, sizeof buffer->bytes, 0);
        if (size <= 0)
            return size < 0 && errno == EAGAIN ? BLOCKED : ENDED;
        buffer->start = 0;
        buffer->end = (size_t)size;
    }
    size_t sent = 0;
    CURLcode status = curl_easy_send(relay->easy, buffer->bytes + buffer->start, buffer->end - buffer->start, &sent);
    buffer->start += sent;
    return status == CURLE_OK ? MOVED : status == CURLE_AGAIN ? BLOCKED : ENDED;
}

static Progress move_inward(Relay *relay)
{
    Buffer *buffer = &relay->inward;
    if (is_empty(buffer)) {
        size_t size = 0;
        CURLcode status = curl_easy_recv(relay->easy, buffer->bytes, sizeof buffer->bytes, &size);
        if (size == 0)
            return status == CURLE_AGAIN ? BLOCKED : ENDED;
        buffer->start = 0;
        buffer->end = size;
    }
    ssize_t sent = send(relay->near, buffer->bytes + buffer->start, buffer->end - buffer->start, MSG_NOSIGNAL);
    buffer->start += (size_t)MAX(sent, 0);
    return sent >= 0 ? MOVED : errno == EAGAIN ? BLOCKED : ENDED;
}

static short events_of(const Buffer *read_into, const Buffer *written_from)
{
    return (short)((is_empty(read_into) ? POLLIN : 0) | (is_empty(written_from) ? 0 : POLLOUT));
}

static int accept_own(int listener)
{
    while (poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, -1) > 0) {
        int near = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        struct ucred peer;
        if (near < 0 ||
            (getsockopt(near, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 && peer.pid == getpid()))
            return near;
        close(near);
    }
    return -1;
}

static void *run(void *data)
{
    Relay *relay = data;
    relay->near = accept_own(relay->listener);
    shutdown(relay->listener, SHUT_RDWR);
    curl_socket_t far = CURL_SOCKET_BAD;
    curl_easy_getinfo(relay->easy, CURLINFO_ACTIVESOCKET, &far);
    for (Progress progress = relay->near < 0 ? ENDED : MOVED; progress != ENDED;) {
        Progress outward = move_outward(relay);
        Progress inward = move_inward(relay);
        progress = MAX(outward, inward);
        struct pollfd ends[] = {{.fd = relay->near, .events = events_of(&relay->outward, &relay->inward)},
                                {.fd = far, .events = events_of(&relay->inward, &relay->outward)}};
        if (progress == BLOCKED && poll(ends, 2, -1) > 0 &&
            ((ends[0].revents & POLLHUP) || (ends[1].revents & POLLERR)))
            progress = ENDED;
    }
    if (relay->near >= 0)
        close(relay->near);
    return NULL;
}

Relay *relay_start(CURLM *multi, CURL *easy, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size =
        offsetof(struct sockaddr_un, sun_path) + 1 + g_strlcpy(address.sun_path + 1, name, sizeof address.sun_path - 1);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return NULL;
    Relay *relay = g_new0(Relay, 1);
    relay->multi = multi;
    relay->easy = easy;
    relay->listener = listener;
    if (bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, SOMAXCONN) == 0 &&
        thread_start(&relay->thread, run, relay, NULL))
        return relay;
    close(listener);
    g_free(relay);
    return NULL;
}

void relay_end(Relay *relay)
{
    shutdown(relay->listener, SHUT_RDWR);
    pthread_join(relay->thread, NULL);
    close(relay->listener);
    curl_multi_remove_handle(relay->multi, relay->easy);
    curl_easy_cleanup(relay->easy);
    curl_multi_cleanup(relay->multi);
    g_free(relay);
}
