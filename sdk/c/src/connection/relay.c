#include "connection/relay.h"

#include "system.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <unistd.h>

typedef struct {
    char bytes[65536];
    size_t start;
    size_t end;
} Buffer;

typedef struct {
    CURLM *multi;
    CURL *easy;
    int near;
    Buffer outward;
    Buffer inward;
} Relay;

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

static void *run(void *data)
{
    Relay *relay = data;
    curl_socket_t far = CURL_SOCKET_BAD;
    curl_easy_getinfo(relay->easy, CURLINFO_ACTIVESOCKET, &far);
    for (Progress progress = MOVED; progress != ENDED;) {
        Progress outward = move_outward(relay);
        Progress inward = move_inward(relay);
        progress = MAX(outward, inward);
        struct pollfd ends[] = {{.fd = relay->near, .events = events_of(&relay->outward, &relay->inward)},
                                {.fd = far, .events = events_of(&relay->inward, &relay->outward)}};
        if (progress == BLOCKED && poll(ends, 2, -1) > 0 &&
            ((ends[0].revents & POLLHUP) || (ends[1].revents & POLLERR)))
            progress = ENDED;
    }
    close(relay->near);
    curl_multi_remove_handle(relay->multi, relay->easy);
    curl_easy_cleanup(relay->easy);
    curl_multi_cleanup(relay->multi);
    g_free(relay);
    return NULL;
}

int relay_start(CURLM *multi, CURL *easy)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) != 0)
        return -1;
    Relay *relay = g_new0(Relay, 1);
    relay->multi = multi;
    relay->easy = easy;
    relay->near = pair[0];
    pthread_t thread;
    if (thread_start(&thread, run, relay, NULL)) {
        pthread_detach(thread);
        return pair[1];
    }
    close(pair[0]);
    close(pair[1]);
    g_free(relay);
    return -1;
}
