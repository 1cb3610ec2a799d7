/* Sequence flows, link events, and the rules for what leaves a gateway. */
#include "bpmn/model/reader.h"

#include <string.h>

#define FOR_EACH_OUTGOING(flow, node)                                                                                  \
    for (guint flow##_at = 0; flow##_at < count_of((node)->outgoing) && ((flow) = (node)->outgoing->pdata[flow##_at]); \
         flow##_at++)

typedef struct {
    Reader *reader;
    GHashTable *catches;     /* The catch event of each link, by the link's name. */
    GHashTable *throws;      /* The link's name, by the id of each event that throws it. */
    GHashTable *conditional; /* The flows that have a condition, even one that was refused. */
} Wiring;

static const char *link_name(Reader *reader, const XmlElement *definition)
{
    const char *name = raw_attribute(reader, definition, "name");
    if (name == NULL)
        reader_refuse(reader, definition, "A linkEventDefinition needs a name, which its two ends share");
    return or_null(name);
}

static void collect_links(Wiring *wiring, const Placed *placed)
{
    Reader *reader = wiring->reader;
    if (placed->node->event.kind == EVENT_LINK) {
        const char *name = link_name(reader, placed->definition);
        if (!g_hash_table_insert(wiring->catches, (char *)name, placed->node))
            reader_refuse(reader, placed->element,
                          "Multiple Intermediate Catch Events with the same link event name ('%s') are not allowed.",
                          name);
    }
    FOR_EACH_CHILD (event, placed->element, BPMN_URI, "intermediateThrowEvent") {
        const XmlElement *link = xml_child(event, BPMN_URI, "linkEventDefinition", NULL);
        const char *id = xml_attribute(event, "", "id");
        if (link != NULL && id != NULL)
            g_hash_table_insert(wiring->throws, (char *)id, (char *)link_name(reader, link));
    }
}

/* `end` is "source" or "destination". */
static Node *find_end(Reader *reader, const XmlElement *flow, const Node *scope, const char *end, const char *id)
{
    Node *node = node_in_scope(reader, scope, id);
    const char *direction = strcmp(end, "source") == 0 ? "outgoing" : "incoming";
    if (node == NULL)
        reader_refuse(reader, flow, "Invalid %s '%s' of sequence flow '%s': it must be a node right inside '%s'", end,
                      or_null(id), or_null(xml_attribute(flow, "", "id")), scope->id->data);
    else if (node->kind == NODE_EVENT_SUB_PROCESS)
        reader_refuse(reader, flow, "Invalid %s sequence flow of event subprocess '%s', which only its event starts",
                      direction, id);
    else if (node->is_for_compensation)
        reader_refuse(reader, flow,
                      "Invalid %s sequence flow of compensation activity '%s'. A compensation activity should not have "
                      "an incoming or outgoing sequence flow.",
                      direction, id);
    else
        return outer_node(node);
    return NULL;
}

static Node *find_target(Wiring *wiring, const XmlElement *flow, const Node *scope)
{
    const char *id = plain_attribute(wiring->reader, flow, "targetRef");
    const char *link = id == NULL ? NULL : g_hash_table_lookup(wiring->throws, id);
    if (link == NULL)
        return find_end(wiring->reader, flow, scope, "destination", id);
    if (!reader_afford(wiring->reader, 0) || !reader_afford(wiring->reader, strlen(link)))
        return NULL;
    const Node *catcher = g_hash_table_lookup(wiring->catches, link);
    if (catcher != NULL)
        return find_end(wiring->reader, flow, scope, "destination", catcher->id->data);
    reader_refuse(wiring->reader, flow,
                  "The flow leads to the link '%s', which no event catches. Add a link catch event", link);
    return NULL;
}

/* Why a condition on a flow from `source` is never looked at, or NULL. */
static const char *why_unconditional(const Node *source, bool is_default)
{
    if (source->kind == NODE_PARALLEL)
        return "a parallel gateway takes all its flows";
    if (source->kind == NODE_EVENT_GATEWAY)
        return "only events choose the flow after an event-based gateway";
    return is_default && source->kind != NODE_EXCLUSIVE ? "it is the default flow" : NULL;
}

static void read_flow_condition(Wiring *wiring, const XmlElement *element, SequenceFlow *flow)
{
    Reader *reader = wiring->reader;
    const XmlElement *condition = bpmn_child(reader, element, "conditionExpression", NULL);
    if (condition == NULL)
        return;
    const char *reason = why_unconditional(flow->source, flow->source->default_flow == flow);
    if (reason != NULL) {
        reader_warn(reader, condition, "The flow's condition is ignored, because %s", reason);
        reader_settle(reader, condition);
        return;
    }
    g_hash_table_add(wiring->conditional, flow);
    flow->condition = compile_condition(reader, condition);
}

static const char *default_of(Reader *reader, const Node *node)
{
    const Node *inner = node->kind == NODE_MULTI_INSTANCE ? node->start : node;
    return plain_attribute(reader, g_hash_table_lookup(reader->elements, inner->id->data), "default");
}

static void read_flow(Wiring *wiring, const XmlElement *element, const Node *scope)
{
    Reader *reader = wiring->reader;
    const char *id = read_id(reader, element);
    Node *source = find_end(reader, element, scope, "source", plain_attribute(reader, element, "sourceRef"));
    Node *target = find_target(wiring, element, scope);
    if (source == NULL || target == NULL) {
        reader_settle(reader, element);
        if (source != NULL)
            reader_claim(reader, source, "broken", "");
        return;
    }
    const char *from = source->id->data;
    if (id == NULL && source->is_async_after)
        reader_refuse(reader, element,
                      "Sequence flow with sourceRef='%s' must have an id, activity with id '%s' uses 'asyncAfter'.",
                      from, from);
    if (source->kind == NODE_END || (source->kind == NODE_BOUNDARY && source->event.kind == EVENT_COMPENSATION))
        reader_warn(reader, element, "This flow is never taken, because nothing goes on from '%s'", from);

    g_autofree char *made_up = id == NULL ? g_strdup_printf("%s#flow%u", from, count_of(source->outgoing) + 1) : NULL;
    SequenceFlow *flow = READER_NEW(reader, SequenceFlow);
    *flow = (SequenceFlow){.id = reader_text(reader, id == NULL ? made_up : id), .source = source, .target = target};
    g_hash_table_insert(reader->model->flows, text_ref(flow->id), flow);
    reader_append(reader, &source->outgoing, flow);
    reader_append(reader, &target->incoming, flow);
    if (id != NULL && g_strcmp0(id, default_of(reader, source)) == 0)
        source->default_flow = flow;
    read_flow_condition(wiring, element, flow);
    if (source->kind != NODE_EVENT_GATEWAY)
        read_flow_listeners(reader, element, flow);
}

static void check_exclusive(Wiring *wiring, const XmlElement *element, const Node *gateway)
{
    Reader *reader = wiring->reader;
    const char *id = gateway->id->data;
    const SequenceFlow *flow = NULL;
    guint count = count_of(gateway->outgoing);
    guint plain = 0;
    FOR_EACH_OUTGOING (flow, gateway)
        plain += !g_hash_table_contains(wiring->conditional, flow);
    if (count == 0)
        reader_refuse(reader, element, "Exclusive Gateway '%s' has no outgoing sequence flows.", id);
    else if (count == 1 && plain == 0)
        reader_refuse(reader, element,
                      "Exclusive Gateway '%s' has only one outgoing sequence flow, '%s', so that may have no condition",
                      id, flow->id->data);
    if (count < 2)
        return;
    FOR_EACH_OUTGOING (flow, gateway) {
        bool is_conditional = g_hash_table_contains(wiring->conditional, flow);
        if (is_conditional && flow == gateway->default_flow)
            reader_refuse(reader, element,
                          "Exclusive Gateway '%s' has outgoing sequence flow '%s' which is the default flow but has a "
                          "condition too.",
                          id, flow->id->data);
        else if (!is_conditional && flow != gateway->default_flow)
            (plain > 1 || gateway->default_flow != NULL ? reader_refuse : reader_warn)(
                reader, element,
                "Exclusive Gateway '%s' has outgoing sequence flow '%s' without condition which is not the default "
                "flow. Give it a condition, or make it the default",
                id, flow->id->data);
    }
}

static void connect_event_gateway(Reader *reader, const XmlElement *element, Node *gateway)
{
    const SequenceFlow *flow = NULL;
    if (gateway->outgoing == NULL)
        reader_warn(reader, element, "This gateway waits for ever, because no event follows it");
    FOR_EACH_OUTGOING (flow, gateway) {
        Node *event = (Node *)flow->target;
        if (event->kind != NODE_CATCH) {
            reader_refuse(reader, element,
                          "Event based gateway can only be connected to elements of type intermediateCatchEvent, and "
                          "'%s' is none",
                          event->id->data);
        } else if (event->host == NULL) {
            event->host = gateway;
            event->interrupts = true;
            reader_append(reader, &gateway->catchers, event);
        }
    }
}

/* A catch event waits in a scope of its own, unless a gateway waits for it. */
static void check_catch_event(Reader *reader, const XmlElement *element, Node *event)
{
    if (event->host == NULL) {
        event->is_scope = true;
        return;
    }
    if (event->event.kind == EVENT_LINK)
        reader_refuse(reader, element, "IntermediateCatchLinkEvent is not allowed after an EventBasedGateway.");
    bool has_gateways_flow = false;
    for (guint i = 0; i < event->incoming->len; i++) {
        const SequenceFlow *flow = event->incoming->pdata[i];
        const XmlElement *place = reader_element(reader, "sequenceFlow", flow->id->data);
        if (flow->source == event->host && !has_gateways_flow)
            has_gateways_flow = true;
        else
            reader_refuse(reader, place == NULL ? element : place,
                          "Invalid incoming sequenceflow for intermediateCatchEvent with id '%s': only the flow from "
                          "its event-based gateway may lead to it",
                          event->id->data);
    }
}

static void add_inclusive_join(Reader *reader, Node *node)
{
    Model *model = reader->model;
    if (model->inclusive_joins == NULL)
        model->inclusive_joins =
            reader_own(reader, g_tree_new((GCompareFunc)text_compare), (GDestroyNotify)g_tree_unref);
    g_tree_insert(model->inclusive_joins, node->id, node);
}

static void check_outgoing(Wiring *wiring, const Placed *placed)
{
    Reader *reader = wiring->reader;
    Node *node = outer_node(placed->node);
    if (node->kind == NODE_INCLUSIVE && count_of(node->incoming) > 1)
        add_inclusive_join(reader, node);
    if (node->kind == NODE_EVENT_GATEWAY)
        connect_event_gateway(reader, placed->element, node);
    /* With a flow missing, the checks below would only repeat that problem. */
    if (!reader_claim(reader, node, "broken", ""))
        return;
    const char *default_id = plain_attribute(reader, placed->element, "default");
    if (default_id != NULL && node->default_flow == NULL)
        reader_refuse(reader, placed->element, "The default flow '%s' is not one that leaves this %s", default_id,
                      placed->element->name);
    if (node->kind == NODE_EXCLUSIVE)
        check_exclusive(wiring, placed->element, node);
}

void connect_flows(Reader *reader)
{
    g_autoptr(GHashTable) catches = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) throws = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) conditional = g_hash_table_new(NULL, NULL);
    Wiring wiring = {reader, catches, throws, conditional};
    const Placed *first = (const Placed *)reader->placed->data;
    const Placed *end = first + reader->placed->len;
    for (const Placed *placed = first; placed < end; placed++)
        collect_links(&wiring, placed);
    for (const Placed *scope = first; scope < end; scope++) {
        if (!has_inner_flow(scope->node->kind))
            continue;
        FOR_EACH_BPMN (flow, reader, scope->element, "sequenceFlow")
            read_flow(&wiring, flow, scope->node);
    }
    for (const Placed *placed = first; placed < end; placed++)
        check_outgoing(&wiring, placed);
    for (const Placed *placed = first; placed < end; placed++) {
        if (placed->node->kind == NODE_CATCH)
            check_catch_event(reader, placed->element, placed->node);
    }
}
