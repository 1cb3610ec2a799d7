/* The limits that would take a server too long to reach. */
#include "base/limits.h"
#include "cluster/links/wire.h"
#include "core/hints.h"
#include "core/inbox.h"
#include "core/step_tallies.h"
#include "engine/internal.h"
#include "lone_engine.h"
#include "unit.h"

#include <sqlite3.h>

static void handle_events(size_t count, size_t bytes, int kept)
{
    g_autoptr(Record) record = record_new(&(Address){0});
    g_autofree char *padding = g_malloc0(bytes);
    g_autoptr(Text) value = text_new(padding, bytes);
    for (size_t i = 1; i <= count; i++) {
        Event *event = g_new(Event, 1);
        *event = (Event){.number = (int64_t)i, .name = text_from("E"), .value = text_ref(value)};
        inbox_add(&record->inbox, event);
        inbox_set_handled(&record->inbox, event);
    }
    assert_int_equal(tree_size(record->inbox.events), kept);
    assert_non_null(inbox_event(&record->inbox, (int64_t)count));
}

static void the_latest_handled_events_are_kept(G_GNUC_UNUSED void **state)
{
    handle_events(1001, 1, 1000);
    handle_events(65, MIB, 64);
}

static bool keeps_name(StepNames *names, int number, int64_t time)
{
    g_autoptr(Text) name = text_printf("%d", number);
    g_autoptr(Text) workflow = text_printf("%d", number / 100);
    g_autoptr(Text) group = GROUP(GROUP_STEP_TALLIES, workflow, workflow, workflow, name, name);
    Write write = {0};
    write_add_tally(&write, &(Tally){group, time, 0, 1});
    step_names_limit(names, &write);
    bool is_kept = text_equal(g_array_index(write.tallies, Tally, 0).group, group);
    write_clear(&write);
    return is_kept;
}

static void step_names_are_limited_over_all_workflows(G_GNUC_UNUSED void **state)
{
    StepNames names;
    step_names_init(&names);
    for (int i = 0; i < 50000; i++)
        assert_true(keeps_name(&names, i, 0));
    assert_false(keeps_name(&names, 50000, 12 * HOUR - 1));
    assert_true(keeps_name(&names, 50000, 12 * HOUR));
    step_names_clear(&names);
}

static void note_done(void *is_done)
{
    *(bool *)is_done = true;
}

static void a_request_follows_messages_for_30_seconds(G_GNUC_UNUSED void **state)
{
    static const WorkerOps OPS = {0};
    LoneEngine lone;
    lone_engine_start(&lone, DAY, &OPS, HOUR);
    g_autoptr(Record) record = record_new(&(Address){0});
    Errand errand;
    bool is_done = false;
    errand_begin(&errand, note_done, &is_done);
    const int64_t pauses[] = {0, 30 * SECOND, 1};
    for (int64_t i = 0; i < 3; i++) {
        lone.now += pauses[i];
        record->last_message = i + 1;
        errands_follow(lone.engine, &errand, record, i);
    }
    errand_release(&errand);
    errands_pass(lone.engine, &record->write.address, 2);
    assert_false(is_done);
    errands_pass(lone.engine, &record->write.address, 3);
    assert_true(is_done);
    lone_engine_stop(&lone);
}

/* Pawl leaves this one to SQLite. */
static void a_store_in_memory_holds_a_gibibyte(G_GNUC_UNUSED void **state)
{
    sqlite3 *database = NULL;
    sqlite3_int64 limit = -1;
    assert_int_equal(
        sqlite3_open_v2("file:/limits?vfs=memdb", &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_file_control(database, "main", SQLITE_FCNTL_SIZE_LIMIT, &limit), SQLITE_OK);
    assert_int_equal(limit, 1024 * MIB);
    sqlite3_close(database);
}

typedef struct {
    WireKey *key;
    Wire *dialer;
    int secured;
    const char *reason; /* Why the dialer has closed. */
} Link;

static void note_secured(void *link)
{
    ((Link *)link)->secured++;
}

static void ignore_frame(G_GNUC_UNUSED void *link, G_GNUC_UNUSED uint8_t channel, G_GNUC_UNUSED const char *bytes,
                         G_GNUC_UNUSED size_t size)
{
}

static void note_closed(void *link, const char *reason, G_GNUC_UNUSED bool is_refused)
{
    ((Link *)link)->reason = reason;
}

static void ignore_close(G_GNUC_UNUSED void *link, G_GNUC_UNUSED const char *reason, G_GNUC_UNUSED bool is_refused)
{
}

static const WireEvents DIALING = {note_secured, ignore_frame, note_closed};
static const WireEvents ACCEPTING = {note_secured, ignore_frame, ignore_close};

static void accept_one(uv_stream_t *listener, G_GNUC_UNUSED int status)
{
    Link *link = listener->data;
    wire_accept(listener, link->key, &ACCEPTING, link);
    uv_close((uv_handle_t *)listener, NULL);
}

/* Sends the frames with nothing read meanwhile. Returns why the link has closed. */
static const char *overfill_link(int frames, size_t size)
{
    uv_loop_t loop;
    uv_tcp_t listener;
    Endpoint endpoint;
    Link link = {.key = wire_key_new((uint8_t[SECRET_BYTES]){1}, (Certification){0})};
    uv_loop_init(&loop);
    uv_tcp_init(&loop, &listener);
    listener.data = &link;
    assert_true(endpoint_resolve("127.0.0.1", 0, &endpoint, NULL));
    assert_int_equal(uv_tcp_open(&listener, endpoint_listen(&endpoint, NULL)), 0);
    assert_int_equal(uv_listen((uv_stream_t *)&listener, 1, accept_one), 0);
    link.dialer = wire_dial(&loop, &endpoint, link.key, &DIALING, &link);
    while (link.secured < 2 && link.reason == NULL)
        uv_run(&loop, UV_RUN_ONCE);
    assert_null(link.reason);

    g_autofree char *frame = g_malloc0(size);
    for (int i = 0; i < frames; i++)
        wire_send(link.dialer, 0, frame, size);
    wire_close(link.dialer, "it was still open");
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
    wire_key_free(link.key);
    return link.reason;
}

static void a_link_closes_past_512_mib(G_GNUC_UNUSED void **state)
{
    assert_string_equal(overfill_link(1, MIB), "it was still open");
    assert_string_equal(overfill_link(1, 512 * MIB + 1), "a frame was too large to send");
    assert_string_equal(overfill_link(560, MIB), "the other end does not keep up with what is sent");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_latest_handled_events_are_kept),
        cmocka_unit_test(step_names_are_limited_over_all_workflows),
        cmocka_unit_test(a_request_follows_messages_for_30_seconds),
        cmocka_unit_test(a_store_in_memory_holds_a_gibibyte),
        cmocka_unit_test(a_link_closes_past_512_mib),
    };
    return cmocka_run_group_tests_name("limits", tests, NULL, NULL);
}
