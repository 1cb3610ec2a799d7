/* The index of variables' values, over a real store whose loads are counted, while random writes go on. */
#include "bpmn/value/forms.h"
#include "core/body.h"
#include "core/tokens.h"
#include "engine/models/value_index.h"
#include "engine/models/value_seek.h"
#include "faulty_store.h"
#include "scratch_store.h"
#include "unit.h"

#define RECORDS 3000
#define VALUES 500
#define SLICE 256
#define NONE (-1)

typedef struct {
    char *url;
    FaultyStore store;
    ValueIndex *index;
    GRand *dice;
    Text *name;
    Record *records[RECORDS];
    int values[RECORDS];
} World;

static int loads;

static bool count_load(Store *store, const Address *address, int64_t *revision, GString *body, GError **error)
{
    Store *real = ((FaultyStore *)store)->real;
    loads++;
    return real->ops->load(real, address, revision, body, error);
}

static void set_value(World *world, int at, int number)
{
    g_autoptr(Value) value = number % 2 ? value_double(number) : value_whole(VALUE_INTEGER, number);
    g_autoptr(Text) stored = value_store(value);
    record_append(world->records[at],
                  &(Entry){.type = ENTRY_VARIABLE_SET, .number = ROOT_TOKEN, .name = world->name, .detail = stored});
    world->values[at] = number;
}

/* Starts, changes, migrates or ends its process. */
static void change(World *world, int at)
{
    Record *record = world->records[at];
    g_autoptr(Text) definition = text_printf("definition %d", g_rand_int_range(world->dice, 0, 5));
    int choice = g_rand_int_range(world->dice, 0, 4);
    if (world->values[at] == NONE) {
        record_append(record, &(Entry){.type = ENTRY_STARTED, .definition = definition});
        record_append(record, &(Entry){.type = ENTRY_PROCESS_STARTED, .token = ROOT_TOKEN, .definition = definition});
    } else if (choice == 0) {
        record_append(record, &(Entry){.type = ENTRY_COMPLETED});
        world->values[at] = NONE;
        return;
    } else if (choice == 1) {
        record_append(record, &(Entry){.type = ENTRY_TOKEN_MIGRATED, .token = ROOT_TOKEN, .definition = definition});
        return;
    }
    record->has_traces = choice == 2; /* So the write is a snapshot. */
    set_value(world, at, g_rand_int_range(world->dice, 0, VALUES));
}

static void commit(World *world)
{
    g_autoptr(GArray) writes = g_array_new(FALSE, FALSE, sizeof(Write));
    g_array_set_clear_func(writes, (GDestroyNotify)write_clear);
    for (int at = 0; at < RECORDS; at++) {
        if (record_has_changes(world->records[at]))
            g_array_append_vals(writes, (Write[]){record_take_write(world->records[at], 0)}, 1);
    }
    g_autoptr(GError) error = NULL;
    world->store.ops.commit(&world->store.store, (Write *)(void *)writes->data, writes->len, &error);
    value_index_note_writes(world->index, (Write *)(void *)writes->data, writes->len);
}

static void change_some(World *world)
{
    for (int i = 0; i < RECORDS / 10; i++)
        change(world, g_rand_int_range(world->dice, 0, RECORDS));
    commit(world);
}

static int set_up(void **state)
{
    World *world = *state = g_new0(World, 1);
    world->url = scratch_store_create();
    faulty_store_open(&world->store, world->url);
    world->store.ops.load = count_load;
    world->store.store.focus = ALL_PARTITIONS;
    world->index = value_index_new(&world->store.store);
    world->dice = g_rand_new_with_seed(1);
    world->name = text_from("order");
    for (int at = 0; at < RECORDS; at++) {
        g_autoptr(Text) key = text_printf("%d", at);
        Address address = address_of_key(world->name, NULL, key);
        world->records[at] = record_new(&address);
        record_append(world->records[at], &(Entry){.type = ENTRY_CREATED, .space = key, .name = key, .key = key});
        world->values[at] = NONE;
        change(world, at);
    }
    commit(world);
    return 0;
}

static int tear_down(void **state)
{
    g_autofree World *world = *state;
    for (int at = 0; at < RECORDS; at++)
        record_free(world->records[at]);
    world->store.ops.close(&world->store.store);
    value_index_free(world->index);
    scratch_store_destroy(world->url);
    g_free(world->url);
    g_rand_free(world->dice);
    text_unref(world->name);
    return 0;
}

/* The leads once a scan has passed that many records, or NULL. */
static GArray *seek(World *world, int number, int64_t passed)
{
    ValueSeek seek = {0};
    g_autoptr(Value) value = value_whole(VALUE_LONG, number);
    g_autoptr(GError) error = NULL;
    value_seek_want(&seek, world->name, value);
    assert_true(value_seek_go_on(&seek, &world->store.store, passed, &error));
    GArray *leads = g_steal_pointer(&seek.leads);
    value_seek_clear(&seek);
    return leads;
}

static void build(World *world, bool is_busy)
{
    GArray *leads;
    for (int rounds = 0; (leads = seek(world, 0, SLICE)) == NULL; rounds++) {
        assert_in_range(rounds, 0, RECORDS / SLICE);
        if (is_busy)
            change_some(world);
    }
    g_array_unref(leads);
}

/* It asks with no load, and returns how many leads it has got in all. */
static guint check_every_value(World *world)
{
    guint count = 0;
    loads = 0;
    for (int number = 0; number < VALUES; number++) {
        g_autoptr(GArray) leads = seek(world, number, 0);
        assert_non_null(leads);
        count += leads->len;
        for (int at = 0; at < RECORDS; at++) {
            const Address *address = &world->records[at]->write.address;
            if (world->values[at] == number)
                assert_non_null(memmem(leads->data, leads->len * sizeof *address, address, sizeof *address));
        }
    }
    assert_int_equal(loads, 0);
    return count;
}

static void a_short_scan_builds_nothing(void **state)
{
    loads = 0;
    assert_null(seek(*state, 0, SLICE - 1));
    assert_int_equal(loads, 0);
}

static void it_misses_nothing_that_changes_while_it_is_built_or_later(void **state)
{
    build(*state, true);
    for (int round = 0; round < 4; round++) {
        assert_in_range(check_every_value(*state), RECORDS / 2, 2 * RECORDS);
        change_some(*state);
    }
}

static void it_forgets_the_processes_that_end(void **state)
{
    World *world = *state;
    build(world, false);
    assert_int_equal(check_every_value(world), RECORDS);
    for (int at = 0; at < RECORDS; at++) {
        record_append(world->records[at], &(Entry){.type = ENTRY_KILLED});
        world->values[at] = NONE;
    }
    commit(world);
    assert_int_equal(check_every_value(world), 0);
}

static void it_leaves_a_common_value_to_the_scan_at_first(void **state)
{
    World *world = *state;
    build(world, false);
    for (int at = 0; at < RECORDS; at++)
        set_value(world, at, VALUES);
    commit(world);
    assert_null(seek(world, VALUES, SLICE));
    g_autoptr(GArray) leads = seek(world, VALUES, RECORDS / 2);
    assert_int_equal(array_size(leads), RECORDS);
}

static void it_reads_again_after_a_commit_in_doubt_or_a_move(void **state)
{
    World *world = *state;
    build(world, false);
    world->store.fault = STORE_HIDES_SUCCESS;
    change_some(world);
    for (int round = 0; round < RECORDS / SLICE; round++)
        assert_null(seek(world, 0, SLICE));
    change_some(world);
    build(world, false);
    check_every_value(world);
    value_index_outdate(world->index);
    assert_null(seek(world, 0, 0));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_short_scan_builds_nothing),
        TEST(it_misses_nothing_that_changes_while_it_is_built_or_later),
        TEST(it_forgets_the_processes_that_end),
        TEST(it_leaves_a_common_value_to_the_scan_at_first),
        TEST(it_reads_again_after_a_commit_in_doubt_or_a_move),
    };
    return cmocka_run_group_tests_name("value index", tests, NULL, NULL);
}
