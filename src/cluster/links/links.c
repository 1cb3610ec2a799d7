/* Both nodes dial whenever they have no link. The dialler says hello, and the other answers in kind or hangs up. When
 * two hellos cross, that of the node with the lesser id wins. A hello is [protocol, cluster, from, to]. */
#include "cluster/links/links.h"

#include "base/containers.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/reading.h"

#define PROTOCOL 1
#define PING_EVERY TICKS(500)
#define REDIAL_AFTER TICKS(500)
#define SILENCE_MAX TICKS(2000)
#define BUSY_SILENCE_MAX TICKS(10000)
#define HELLO_WITHIN TICKS(3000)

typedef struct Contact Contact;

typedef struct {
    Links *links;
    Wire *wire;
    Contact *contact; /* NULL for a stranger, and for a dial that has been given up. */
    bool is_dialled;
    bool has_said_hello;
    bool is_open;
    int64_t age;
    int64_t silence;
    GList place; /* In `strangers`, while its data is set. */
} Link;

/* Another node. */
struct Contact {
    NodeId node;
    Endpoint endpoint;
    bool has_endpoint;
    int64_t expected_at;
    bool is_beating;
    Link *link; /* Open, or being dialled. */
    int64_t dial_at;
    int64_t closed_at;
    bool has_vanished;
    const char *problem;
    double round_trip;
};

struct Links {
    uv_tcp_t listener;
    NodeId self;
    int64_t cluster;
    char *address;
    LinkEvents events;
    WireKey *key;
    GHashTable *contacts;
    GQueue strangers; /* Accepted, and yet to say hello. The oldest is first. */
    int64_t ticks;
    bool is_closing;
};

static Contact *meet(Links *links, NodeId node)
{
    Contact *contact = g_hash_table_lookup(links->contacts, &node);
    if (contact == NULL) {
        contact = g_new(Contact, 1);
        *contact = (Contact){.node = node, .closed_at = links->ticks, .round_trip = -1};
        g_hash_table_insert(links->contacts, &contact->node, contact);
    }
    return contact;
}

static void end_strangeness(Link *link)
{
    if (link->place.data != NULL)
        g_queue_unlink(&link->links->strangers, &link->place);
    link->place.data = NULL;
}

static void say_hello(Link *link)
{
    g_autoptr(GString) hello = g_string_new(NULL);
    pack_array(hello, 4);
    pack_int(hello, PROTOCOL);
    pack_int(hello, link->links->cluster);
    pack_int(hello, link->links->self);
    pack_int(hello, link->contact->node);
    wire_send(link->wire, CHANNEL_HELLO, hello->str, hello->len);
    link->has_said_hello = true;
}

static void on_secured(void *data)
{
    Link *link = data;
    if (link->is_dialled)
        say_hello(link);
}

/* Returns whether the link has become that node's. */
static bool welcome(Link *link, NodeId node)
{
    Contact *contact = meet(link->links, node);
    Link *rival = contact->link;
    if (rival != NULL && (rival->is_open || (rival->has_said_hello && link->links->self < node)))
        return false;
    if (rival != NULL) {
        rival->contact = NULL;
        wire_close(rival->wire, "it dialled too");
    }
    end_strangeness(link);
    contact->link = link;
    link->contact = contact;
    say_hello(link);
    return true;
}

static void hear_hello(Link *link, uint8_t channel, const char *bytes, size_t size)
{
    Links *links = link->links;
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, bytes, size);
    msgpack_object hello = {0};
    bool is_bad = channel != CHANNEL_HELLO || !unpacker_next(&unpacker, &hello);
    Reading fields = reading_of(&hello, &is_bad);
    int64_t protocol = take_int(&fields);
    int64_t cluster = take_int(&fields);
    NodeId from = take_int(&fields);
    NodeId to = take_int(&fields);
    if (is_bad || protocol != PROTOCOL) {
        if (!is_bad && !link->is_dialled && g_hash_table_contains(links->contacts, &from))
            meet(links, from)->problem = "its release of Pawl speaks another protocol";
        wire_close(link->wire, "its release of Pawl speaks another protocol");
    } else if (cluster != links->cluster || to != links->self || from <= 0 || from == links->self ||
               (link->is_dialled ? from != link->contact->node : !welcome(link, from))) {
        wire_close(link->wire, "another node answers there");
    } else {
        link->is_open = true;
        link->contact->problem = NULL;
        link->contact->has_vanished = false;
        if (wire_lacks_certificate(link->wire))
            log_event(LOG_WARNING, "tls.uncertified", NULL, "node %" PRId64 " has linked without a certificate", from);
        links->events.opened(links->events.data, from);
    }
}

static void on_received(void *data, uint8_t channel, const char *bytes, size_t size)
{
    Link *link = data;
    const LinkEvents *events = &link->links->events;
    int64_t sent_at;
    if (!link->is_open) {
        hear_hello(link, channel, bytes, size);
    } else if (channel == CHANNEL_PING) {
        wire_send(link->wire, CHANNEL_PONG, bytes, size);
    } else if (channel == CHANNEL_PONG && size == sizeof sent_at) {
        memcpy(&sent_at, bytes, size);
        link->contact->round_trip = ((double)g_get_monotonic_time() - (double)sent_at) / G_TIME_SPAN_MILLISECOND;
    } else if (!events->received(events->data, link->contact->node, channel, bytes, size)) {
        wire_close(link->wire, "it sent a frame that cannot be read");
    }
}

static void dial(Links *links, Contact *contact);

static void on_closed(void *data, const char *reason, bool is_refused)
{
    g_autofree Link *link = data;
    Links *links = link->links;
    Contact *contact = link->contact;
    end_strangeness(link);
    if (contact != NULL) {
        contact->link = NULL;
        contact->problem = reason;
        contact->round_trip = -1;
        /* A dying process may close its links a moment before its port. */
        contact->dial_at = links->ticks + (links->ticks - contact->closed_at < REDIAL_AFTER ? 1 : REDIAL_AFTER);
    }
    if (contact != NULL && link->is_open) {
        contact->closed_at = links->ticks;
        links->events.closed(links->events.data, contact->node);
        if (link->age > 0)
            dial(links, contact);
    } else if (contact != NULL && is_refused && !contact->has_vanished) {
        contact->has_vanished = true;
        links->events.vanished(links->events.data, contact->node);
    }
}

static const WireEvents WIRE_EVENTS = {on_secured, on_received, on_closed};

static Link *link_new(Links *links, Contact *contact)
{
    Link *link = g_new(Link, 1);
    *link = (Link){.links = links, .contact = contact, .is_dialled = contact != NULL};
    return link;
}

static void dial(Links *links, Contact *contact)
{
    if (links->is_closing || !contact->has_endpoint)
        return;
    contact->link = link_new(links, contact);
    contact->link->wire = wire_dial(links->listener.loop, &contact->endpoint, links->key, &WIRE_EVENTS, contact->link);
}

static void turn_away(Link *stranger)
{
    end_strangeness(stranger);
    wire_close(stranger->wire, "it did not say hello");
}

static void on_connection(uv_stream_t *listener, int status)
{
    Links *links = listener->data;
    if (status != 0)
        return;
    if (links->strangers.length >= LINK_STRANGERS_MAX)
        turn_away(links->strangers.head->data);
    Link *link = link_new(links, NULL);
    link->place.data = link;
    g_queue_push_tail_link(&links->strangers, &link->place);
    link->wire = wire_accept(listener, links->key, &WIRE_EVENTS, link);
}

static bool find_endpoint(const char *address, Endpoint *endpoint, GError **error)
{
    g_autofree char *host = NULL;
    int port = 0;
    return endpoint_split(address, &host, &port, error) && endpoint_resolve(host, port, endpoint, error) &&
           (!endpoint_is_wildcard(endpoint) ||
            fail(error, PAWL_ERROR_INVALID,
                 "other nodes dial this address, so it must be one of this machine's own, and not a wildcard"));
}

Links *links_new(uv_loop_t *loop, NodeId self, const char *address, const LinkEvents *events, GError **error)
{
    Endpoint endpoint;
    int socket = find_endpoint(address, &endpoint, error) ? endpoint_listen(&endpoint, error) : -1;
    if (socket < 0) {
        g_prefix_error(error, "cannot listen for other nodes on %s: ", address);
        return NULL;
    }
    Links *links = g_new(Links, 1);
    *links = (Links){.self = self, .address = endpoint_format(&endpoint), .events = *events};
    links->contacts = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    uv_tcp_init(loop, &links->listener);
    uv_tcp_open(&links->listener, socket);
    links->listener.data = links;
    return links;
}

const char *links_address(const Links *links)
{
    return links->address;
}

void links_begin(Links *links, int64_t cluster, const uint8_t secret[SECRET_BYTES], Certification certification)
{
    links->cluster = cluster;
    links->key = wire_key_new(secret, certification);
    uv_listen((uv_stream_t *)&links->listener, SOMAXCONN, on_connection);
}

void links_expect(Links *links, const Member *member, bool is_beating)
{
    Contact *contact = meet(links, member->node);
    contact->expected_at = links->ticks;
    contact->is_beating = is_beating;
    if (contact->has_endpoint)
        return;
    contact->has_endpoint = find_endpoint(member->peer_address->data, &contact->endpoint, NULL);
    if (contact->link == NULL)
        dial(links, contact);
}

static void tend(Link *link, bool is_beating)
{
    link->age++;
    link->silence = wire_has_heard(link->wire) ? 0 : link->silence + 1;
    if (!link->is_open && link->age > HELLO_WITHIN)
        wire_close(link->wire, "it does not answer");
    else if (link->is_open && link->silence >= (is_beating ? BUSY_SILENCE_MAX : SILENCE_MAX))
        wire_close(link->wire, "it fell silent");
    else if (link->is_open && link->age % PING_EVERY == 1)
        wire_send(link->wire, CHANNEL_PING, &(int64_t){g_get_monotonic_time()}, sizeof(int64_t));
}

/* Returns whether to forget it. */
static gboolean tend_contact(G_GNUC_UNUSED void *node, void *value, void *data)
{
    Links *links = data;
    Contact *contact = value;
    bool is_expected = contact->expected_at == links->ticks;
    if (contact->link != NULL)
        tend(contact->link, is_expected && contact->is_beating);
    else if (is_expected && contact->dial_at <= links->ticks + 1)
        dial(links, contact);
    /* One that has been evicted and comes back is remembered, so that it does not vanish again and again. */
    return contact->link == NULL && links->ticks - contact->expected_at > TICKS(HOUR / 60);
}

void links_tick(Links *links)
{
    g_hash_table_foreach_remove(links->contacts, tend_contact, links);
    FOR_EACH_LINK (place, &links->strangers)
        tend(place->data, false);
    links->ticks++;
}

static Link *find_open(const Links *links, NodeId node)
{
    const Contact *contact = g_hash_table_lookup(links->contacts, &node);
    return contact != NULL && contact->link != NULL && contact->link->is_open ? contact->link : NULL;
}

void links_send(Links *links, NodeId node, Channel channel, const GString *frame)
{
    const Link *link = find_open(links, node);
    if (link != NULL)
        wire_send(link->wire, channel, frame->str, frame->len);
}

LinkState links_state(const Links *links, NodeId node)
{
    const Contact *contact = links == NULL ? NULL : g_hash_table_lookup(links->contacts, &node);
    if (contact == NULL)
        return (LinkState){.round_trip = -1};
    bool is_open = find_open(links, node) != NULL;
    int64_t closed_for = is_open ? 0 : (links->ticks - contact->closed_at) * TICK;
    return (LinkState){is_open, contact->problem, closed_for, contact->round_trip};
}

GArray *links_nodes(const Links *links)
{
    GArray *nodes = g_array_new(FALSE, FALSE, sizeof(NodeId));
    if (links == NULL)
        return nodes;
    GHashTableIter each;
    g_hash_table_iter_init(&each, links->contacts);
    for (void *node; g_hash_table_iter_next(&each, &node, NULL);) {
        if (find_open(links, *(NodeId *)node) != NULL)
            g_array_append_vals(nodes, node, 1);
    }
    return nodes;
}

void links_close(Links *links)
{
    links->is_closing = true;
    uv_close((uv_handle_t *)&links->listener, NULL);
    while (links->strangers.length > 0)
        turn_away(links->strangers.head->data);
    GHashTableIter each;
    g_hash_table_iter_init(&each, links->contacts);
    for (void *contact; g_hash_table_iter_next(&each, NULL, &contact);) {
        if (((Contact *)contact)->link != NULL)
            wire_close(((Contact *)contact)->link->wire, "this node stops");
    }
}

void links_free(Links *links)
{
    if (links->key != NULL)
        wire_key_free(links->key);
    g_hash_table_unref(links->contacts);
    g_free(links->address);
    g_free(links);
}
