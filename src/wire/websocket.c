#include "wire/websocket.h"

#include "base/error.h"
#include "base/limits.h"
#include "wire/linger.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/uio.h>
#include <wslay/wslay.h>

#define READ_BYTES (128 * KIB)
/* Pings are answered without the owner's say, so their answers need a bound of their own. */
#define QUEUED_FRAMES_MAX 4096
#define HEADER_BYTES_MAX 14

struct WebSocket {
    uv_poll_t poll;
    int descriptor;
    int watched;
    const WebSocketOps *ops;
    void *owner;
    void *transport;
    wslay_event_context_ptr context;
    bool is_client;
    bool is_broken;
    unsigned calls_unheard;
    bool is_held_back;
    GError *error;

    const char *unread;
    size_t unread_size;
    bool is_in_data_frame;
    GString *partial;
    GQueue frames;
    size_t intake; /* The bytes of both. */

    /* wslay sends a frame's header by itself. It waits here, to leave in one call with the payload. */
    uint8_t header[HEADER_BYTES_MAX];
    size_t header_size;
};

static ssize_t give_bytes(wslay_event_context_ptr context, uint8_t *bytes, size_t size, G_GNUC_UNUSED int flags,
                          void *data)
{
    WebSocket *socket = data;
    if (socket->unread_size == 0 || socket->error != NULL) {
        wslay_event_set_error(context, WSLAY_ERR_WOULDBLOCK);
        return -1;
    }
    size = MIN(size, socket->unread_size);
    memcpy(bytes, socket->unread, size);
    socket->unread += size;
    socket->unread_size -= size;
    return (ssize_t)size;
}

static ssize_t send_bytes(wslay_event_context_ptr context, const uint8_t *bytes, size_t size, int flags, void *data)
{
    WebSocket *socket = data;
    if ((flags & WSLAY_MSG_MORE) != 0 && socket->header_size + size <= sizeof socket->header) {
        memcpy(socket->header + socket->header_size, bytes, size);
        socket->header_size += size;
        return (ssize_t)size;
    }
    struct iovec parts[] = {{socket->header, socket->header_size}, {(void *)bytes, size}};
    ssize_t sent = sendmsg(socket->descriptor, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL);
    bool has_failed = sent < 0 && errno != EAGAIN && errno != EINTR;
    size_t of_header = MIN((size_t)MAX(sent, 0), socket->header_size);
    socket->header_size -= of_header;
    memmove(socket->header, socket->header + of_header, socket->header_size);
    if (sent > (ssize_t)of_header)
        return sent - (ssize_t)of_header;
    wslay_event_set_error(context, has_failed ? WSLAY_ERR_CALLBACK_FAILURE : WSLAY_ERR_WOULDBLOCK);
    return -1;
}

static int make_mask(G_GNUC_UNUSED wslay_event_context_ptr context, uint8_t *mask, size_t size,
                     G_GNUC_UNUSED void *data)
{
    return uv_random(NULL, NULL, mask, size, 0, NULL) == 0 ? 0 : -1;
}

static void begin_frame(G_GNUC_UNUSED wslay_event_context_ptr context,
                        const struct wslay_event_on_frame_recv_start_arg *frame, void *data)
{
    WebSocket *socket = data;
    socket->is_in_data_frame = !wslay_is_ctrl_frame(frame->opcode);
    if (!socket->is_in_data_frame || socket->error != NULL)
        return;
    if (socket->partial == NULL)
        socket->partial = g_string_sized_new(MIN(frame->payload_length, READ_BYTES));
    size_t limit = socket->is_client ? 2 * FRAME_BYTES_MAX : FRAME_BYTES_MAX;
    if (frame->opcode == WSLAY_TEXT_FRAME)
        fail(&socket->error, PAWL_ERROR_INVALID, "frames must be binary, and this one is text");
    else if (frame->payload_length > limit - socket->partial->len)
        fail(&socket->error, PAWL_ERROR_TOO_LARGE, "the frame is larger than the limit of %zu MiB", limit / MIB);
}

static void take_chunk(G_GNUC_UNUSED wslay_event_context_ptr context,
                       const struct wslay_event_on_frame_recv_chunk_arg *chunk, void *data)
{
    WebSocket *socket = data;
    if (!socket->is_in_data_frame || socket->error != NULL)
        return;
    g_string_append_len(socket->partial, (const char *)chunk->data, (gssize)chunk->data_length);
    socket->intake += chunk->data_length;
}

static void end_message(G_GNUC_UNUSED wslay_event_context_ptr context,
                        const struct wslay_event_on_msg_recv_arg *message, void *data)
{
    WebSocket *socket = data;
    if (message->opcode == WSLAY_BINARY_FRAME && socket->error == NULL)
        g_queue_push_tail(&socket->frames, g_steal_pointer(&socket->partial));
}

bool websocket_has_ended(const WebSocket *socket, const GError **error)
{
    if (error != NULL)
        *error = socket->error;
    return socket->is_broken || socket->error != NULL || !wslay_event_get_read_enabled(socket->context);
}

static void on_ready(uv_poll_t *poll, int status, int events);

static void watch(WebSocket *socket)
{
    int events = 0;
    if (socket->frames.length == 0 && !socket->is_held_back &&
        wslay_event_get_queued_msg_count(socket->context) < QUEUED_FRAMES_MAX)
        events |= UV_READABLE;
    if (wslay_event_want_write(socket->context))
        events |= UV_WRITABLE;
    if (events != socket->watched && events != 0)
        uv_poll_start(&socket->poll, events, on_ready);
    else if (events != socket->watched)
        uv_poll_stop(&socket->poll);
    socket->watched = events;
}

static void write_out(WebSocket *socket)
{
    if (!socket->is_broken && wslay_event_send(socket->context) != 0)
        socket->is_broken = true;
}

void websocket_feed(WebSocket *socket, const char *bytes, size_t size)
{
    socket->unread = bytes;
    socket->unread_size = size;
    while (socket->unread_size > 0 && !websocket_has_ended(socket, NULL))
        socket->is_broken = wslay_event_recv(socket->context) != 0;
    socket->unread = NULL;
    socket->unread_size = 0;
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    WebSocket *socket = poll->data;
    socket->is_broken = socket->is_broken || status < 0;
    socket->calls_unheard = 0;
    if ((events & UV_READABLE) != 0) {
        char bytes[READ_BYTES];
        ssize_t size = recv(socket->descriptor, bytes, sizeof bytes, 0);
        if (size > 0)
            websocket_feed(socket, bytes, (size_t)size);
        else if (size == 0 || (errno != EAGAIN && errno != EINTR))
            socket->is_broken = true;
    }
    if (wslay_event_want_write(socket->context))
        write_out(socket);
    socket->ops->stir(socket->owner);
    if (!uv_is_closing((uv_handle_t *)poll))
        watch(socket);
}

WebSocket *websocket_new(uv_loop_t *loop, int descriptor, WebSocketEnd end, const WebSocketOps *ops, void *owner,
                         void *transport)
{
    static const struct wslay_event_callbacks CALLBACKS = {
        .recv_callback = give_bytes,
        .send_callback = send_bytes,
        .genmask_callback = make_mask,
        .on_frame_recv_start_callback = begin_frame,
        .on_frame_recv_chunk_callback = take_chunk,
        .on_msg_recv_callback = end_message,
    };
    WebSocket *socket = g_new(WebSocket, 1);
    *socket = (WebSocket){.descriptor = descriptor, .ops = ops, .owner = owner, .transport = transport};
    socket->is_client = end == WEBSOCKET_CLIENT;
    int status = socket->is_client ? wslay_event_context_client_init(&socket->context, &CALLBACKS, socket)
                                   : wslay_event_context_server_init(&socket->context, &CALLBACKS, socket);
    if (status != 0 || uv_poll_init(loop, &socket->poll, descriptor) != 0)
        g_error("out of memory for a connection");
    socket->poll.data = socket;
    wslay_event_config_set_no_buffering(socket->context, 1);
    wslay_event_config_set_max_recv_msg_length(socket->context, UINT64_MAX);
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(descriptor, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    watch(socket);
    return socket;
}

static void frame_free(void *frame)
{
    if (frame != NULL)
        g_string_free(frame, TRUE);
}

static void websocket_free(uv_handle_t *poll)
{
    WebSocket *socket = poll->data;
    wslay_event_context_free(socket->context);
    frame_free(socket->partial);
    g_queue_clear_full(&socket->frames, frame_free);
    g_clear_error(&socket->error);
    g_free(socket);
}

void websocket_close(WebSocket *socket, uint16_t status)
{
    wslay_event_queue_close(socket->context, status, NULL, 0);
    write_out(socket);
    uv_close((uv_handle_t *)&socket->poll, websocket_free);
    if (!socket->is_broken && !socket->is_client)
        linger(socket->poll.loop, socket->descriptor);
    socket->ops->release(socket->transport);
}

GString *websocket_take_frame(WebSocket *socket)
{
    GString *frame = g_queue_pop_head(&socket->frames);
    socket->intake -= frame == NULL ? 0 : frame->len;
    if (socket->frames.length == 0 && (socket->watched & UV_READABLE) == 0)
        watch(socket);
    return frame;
}

size_t websocket_intake(const WebSocket *socket)
{
    return socket->intake;
}

void websocket_hold_back(WebSocket *socket, bool is_held_back)
{
    socket->is_held_back = is_held_back;
    watch(socket);
}

void websocket_send(WebSocket *socket, const GString *frame)
{
    wslay_event_queue_msg(socket->context,
                          &(struct wslay_event_msg){WSLAY_BINARY_FRAME, (const uint8_t *)frame->str, frame->len});
    write_out(socket);
    watch(socket);
}

bool websocket_call(WebSocket *socket)
{
    /* The silence is this end's own while it holds back its reading. */
    if ((socket->frames.length > 0 || socket->is_held_back) && websocket_backlog(socket) == 0)
        socket->calls_unheard = 0;
    if (++socket->calls_unheard > 1 && !wslay_event_want_write(socket->context)) {
        wslay_event_queue_msg(socket->context, &(struct wslay_event_msg){WSLAY_PING, (const uint8_t *)"", 0});
        write_out(socket);
        watch(socket);
    }
    return socket->calls_unheard <= 2;
}

size_t websocket_backlog(const WebSocket *socket)
{
    return wslay_event_get_queued_msg_length(socket->context);
}
