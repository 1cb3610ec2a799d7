/* What arrives on a socket: a connection's messages, other nodes' frames, forms, users' JSON and trace headers. */
#include "rig.h"
#include "values.h"

#include "api/http/multipart.h"
#include "base/pack.h"
#include "base/trace.h"
#include "bpmn/value/forms.h"
#include "bpmn/value/json.h"
#include "bpmn/value/references.h"

#include <netinet/in.h>
#include <unistd.h>

/* Each MessagePack value is a frame, and so is whatever is left. */
static void run_messages(Text *input)
{
    Rig rig;
    rig_start(&rig, 1, (RigWatcher){0});
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, input->data, input->size);
    for (size_t start = 0, end = 0; start < input->size; start = end) {
        msgpack_object value;
        end = unpacker_next(&unpacker, &value) ? unpacker.offset : input->size;
        rig_send(&rig, input->data + start, end - start);
    }
    rig_stop(&rig);
}

/* A mutation spoils JSON less often than it does MessagePack, whose lengths must fit. */
static void run_script(Text *script)
{
    g_autoptr(GPtrArray) frames = script_frames(script);
    if (frames->len == 0)
        return;
    Rig rig;
    rig_start(&rig, 1, (RigWatcher){0});
    rig_converse(&rig, frames);
    rig_stop(&rig);
}

static void run_websocket(Text *bytes)
{
    Rig rig;
    rig_start(&rig, 1, (RigWatcher){0});
    rig_write(&rig, bytes->data, bytes->size / 2);
    rig_write(&rig, bytes->data + bytes->size / 2, bytes->size - bytes->size / 2);
    rig_stop(&rig);
}

typedef struct {
    unsigned frames;
    const Text *input;
    SeedTaker take;
} Link;

static void converse_on_two_nodes(void (*on_frame)(Rig *rig, RigNode *node, const Text *frame), Link link)
{
    Rig rig;
    rig_start(&rig, 2, (RigWatcher){.on_frame = on_frame, .context = &link});
    rig_converse(&rig, conversation());
    rig_stop(&rig);
}

static void slip_in(Rig *rig, RigNode *node, G_GNUC_UNUSED const Text *frame)
{
    Link *link = rig->watcher.context;
    if (link->frames++ == (uint8_t)link->input->data[0])
        rig_deliver(rig, node, link->input->data + 1, link->input->size - 1);
}

/* The first byte says before which of the conversation's frames between two nodes the rest arrives. */
static void run_peer(Text *input)
{
    if (input->size > 1)
        converse_on_two_nodes(slip_in, (Link){.input = input});
}

static void take_peer_seed(Rig *rig, G_GNUC_UNUSED RigNode *node, const Text *frame)
{
    Link *link = rig->watcher.context;
    g_autoptr(GString) seed = g_string_append_c(g_string_new(NULL), (char)link->frames++);
    g_string_append_len(seed, frame->data, (gssize)frame->size);
    link->take('p', seed->str, seed->len);
}

static void take_part(void *size, const FormPart *part, G_GNUC_UNUSED GError **error)
{
    g_assert(part->name != NULL);
    *(size_t *)size += part->content->size;
}

static enum MHD_Result read_form(void *form, struct MHD_Connection *connection, G_GNUC_UNUSED const char *url,
                                 G_GNUC_UNUSED const char *method, G_GNUC_UNUSED const char *version,
                                 G_GNUC_UNUSED const char *upload, size_t *upload_size, G_GNUC_UNUSED void **state)
{
    *upload_size = 0;
    g_autoptr(GString) body = g_string_new_len(((Text *)form)->data, (gssize)((Text *)form)->size);
    Exchange exchange = {.connection = connection, .upload = body};
    size_t size = 0;
    g_hash_table_unref(multipart_read(&exchange, "name source", take_part, &size));
    g_assert(size <= 2 * body->len);
    check_outcome(exchange.error == NULL, &exchange.error);
    return MHD_NO;
}

/* The first line is the boundary. libmicrohttpd reads a form only for a connection, so it gets a pair of sockets. */
static void run_form(Text *input)
{
    g_autoptr(Text) form = text_ref(input);
    g_autoptr(Text) boundary = take_until(&form, '\n');
    g_autoptr(Text) head =
        text_printf("POST / HTTP/1.0\r\nContent-Type: multipart/form-data; boundary=%s\r\n\r\n", boundary->data);
    struct MHD_Daemon *daemon =
        MHD_start_daemon(MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL, read_form, form, MHD_OPTION_END);
    int sockets[2];
    if (daemon == NULL || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0 ||
        write(sockets[1], head->data, head->size) < 0)
        g_error("no connection for the form: %s", g_strerror(errno));
    struct sockaddr_in nobody = {.sin_family = AF_INET};
    MHD_add_connection(daemon, sockets[0], (struct sockaddr *)&nobody, sizeof nobody);
    MHD_run(daemon);
    MHD_run(daemon);
    MHD_stop_daemon(daemon);
    close(sockets[1]);
}

static void walk_json(Fragment json, int depth)
{
    g_free(fragment_text(json, NULL));
    fragment_get(json, "a.0");
    for (FragmentWalk walk = fragment_walk(json); depth > 0 && fragment_next(&walk);) {
        g_assert(walk.value.text >= json.text && walk.value.text + walk.value.size <= json.text + json.size);
        walk_json(walk.value, depth - 1);
    }
}

static void run_json(Text *text)
{
    GError *error = NULL;
    g_auto(Body) body = {0};
    if (body_parse(&body, text->data, text->size, "a b c", &error))
        text_unref(body_value(&body, "a"));
    check_outcome(error == NULL, &error);
    text_unref(input_attributes("it", text->data, text->size, &error));
    check_outcome(error == NULL, &error);
    g_autoptr(Text) json = input_value("it", text->data, text->size, &error);
    if (!check_outcome(json != NULL, &error))
        return;

    Fragment whole = fragment_trim(fragment_of(json));
    walk_json(whole, 8);
    check_result(value_from_plain(whole), &error);
    g_autoptr(Text) expanded = references_expand(whole);
    g_assert(expanded == NULL || json_text_check(expanded, NULL));
    g_autoptr(GArray) variables = variables_from_typed(whole, &error);
    check_outcome(variables != NULL, &error);
    for (guint i = 0; i < array_size(variables); i++)
        check_value(g_array_index(variables, NamedValue, i).value, false);
}

/* traceparent, and on the next line tracestate. */
static void run_trace(Text *input)
{
    g_autoptr(Text) state = text_ref(input);
    g_autoptr(Text) parent = take_until(&state, '\n');
    g_autoptr(Text) trace = trace_read(parent->data, state->data);
    if (trace == NULL)
        return;
    g_autoptr(Text) id = trace_id(trace);
    g_autoptr(Text) kept_parent = trace_parent(trace);
    g_autoptr(Text) kept_state = trace_state(trace);
    g_autoptr(Text) again = trace_read(kept_parent->data, text_string(kept_state));
    g_assert(text_size(id) == 32 && is_plain_text(trace) && text_equal(again, trace));
}

static void sow(SeedTaker take)
{
    g_autoptr(GString) all = g_string_new(NULL);
    for (guint i = 0; i < conversation()->len; i++) {
        const Text *frame = conversation()->pdata[i];
        g_string_append_len(all, frame->data, (gssize)frame->size);
        take('m', all->str, all->len);
    }
    converse_on_two_nodes(take_peer_seed, (Link){.take = take});

    g_autoptr(Text) cases = read_file("tests/values/cases.json");
    for (FragmentWalk walk = fragment_walk(fragment_get(fragment_trim(fragment_of(cases)), "cases"));
         fragment_next(&walk);) {
        g_autofree char *text = fragment_text(walk.value, "text");
        take('v', text, strlen(text));
    }
}

const FuzzTarget frames_target = {"frames",
                                  (const Parser[]){{'m', run_messages},
                                                   {'j', run_script},
                                                   {'w', run_websocket},
                                                   {'p', run_peer},
                                                   {'f', run_form},
                                                   {'v', run_json},
                                                   {'t', run_trace},
                                                   {0}},
                                  sow};
