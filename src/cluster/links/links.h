/* One authenticated connection to each other node, kept open for as long as both can reach each other. */
#pragma once

#include "cluster/links/wire.h"
#include "cluster/roster.h"

#include <uv.h>

/* Patience is counted in ticks and not by a clock, so that a node that has itself stood still blames nobody. */
#define TICK 250
#define TICKS(milliseconds) ((milliseconds) / TICK)

typedef struct Links Links;

/* These numbers are sent. */
typedef enum {
    CHANNEL_HELLO,
    CHANNEL_PING,
    CHANNEL_PONG,
    CHANNEL_ENGINE,
    CHANNEL_CLUSTER,
} Channel;

/* None of them is called from inside a function below. */
typedef struct {
    void *data;
    void (*opened)(void *data, NodeId node);
    void (*closed)(void *data, NodeId node);
    /* False closes the link. */
    bool (*received)(void *data, NodeId node, Channel channel, const char *bytes, size_t size);
    /* Nothing listens where that node did. Said once for each link that it had, and once for a node that had none. */
    void (*vanished)(void *data, NodeId node);
} LinkEvents;

typedef struct {
    bool is_open;
    const char *problem; /* Why the latest attempt or link failed, or NULL. */
    int64_t closed_for;  /* Milliseconds. */
    double round_trip;   /* Milliseconds, or -1. */
} LinkState;

/* Binds `address`, HOST:PORT. */
Links *links_new(uv_loop_t *loop, NodeId self, const char *address, const LinkEvents *events, GError **error);
/* Where others dial this node. */
const char *links_address(const Links *links);
/* Call it once, before any node is expected. */
void links_begin(Links *links, int64_t cluster, const uint8_t secret[SECRET_BYTES], Certification certification);
/* Says for the next tick that there should be a link to this member's node. If it `is_beating`, then silence on the
 * link is taken for a busy loop, and borne for longer. */
void links_expect(Links *links, const Member *member, bool is_beating);
void links_tick(Links *links);

/* With no open link the frame is dropped. */
void links_send(Links *links, NodeId node, Channel channel, const GString *frame);
LinkState links_state(const Links *links, NodeId node);
/* Of NodeId: those with an open link. */
GArray *links_nodes(const Links *links);

/* Closes every link, which is reported as usual. Let the loop run before links_free. */
void links_close(Links *links);
void links_free(Links *links);
