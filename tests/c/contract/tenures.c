/* Several holders of one shared store. */
#include "base/limits.h"
#include "fixture.h"

#define NOW (100000 * HOUR * 3)

static Write tallied_write(int64_t record, int64_t revision)
{
    Write write = hinted_write(record, revision, "x");
    g_autoptr(Text) group = text_from("t");
    write_add_tally(&write, &(Tally){group, NOW, 1, 1});
    return write;
}

static int64_t tallied(Store *store)
{
    return sum_tallies(store, &(TallyScan){"t", TALLY_SCALES[0].width, NOW}, NOW);
}

/* -1 if the tenure is not alive. */
static int64_t beat_count(Holder *asker, Tenure beating, Tenure wanted)
{
    g_autoptr(GArray) beats = g_array_new(FALSE, FALSE, sizeof(Beat));
    g_autoptr(Text) roster = NULL;
    MUST(asker->registry, check_in, beating, beats, &(int64_t){0}, &roster);
    for (guint i = 0; i < beats->len; i++) {
        if (g_array_index(beats, Beat, i).tenure == wanted)
            return g_array_index(beats, Beat, i).count;
    }
    return -1;
}

static bool confirms_tenure(Store *store)
{
    g_autoptr(GError) error = NULL;
    store->ops->commit(store, NULL, 0, &error);
    assert_true(error == NULL || error->code == PAWL_ERROR_STORAGE);
    return error == NULL;
}

static void a_tenure_beats_until_it_is_evicted(void **state)
{
    Fixture *fixture = *state;
    Holder *first = &fixture->first;
    Holder *second = &fixture->second;
    holder_open(fixture, second, NO_PARTITIONS);
    int64_t count = beat_count(second, second->tenure, first->tenure);
    assert_true(count >= 0);
    assert_int_equal(beat_count(second, 0, first->tenure), count);
    beat_count(first, first->tenure, 0);
    assert_true(beat_count(second, 0, first->tenure) > count);
    for (int repeat = 0; repeat < 2; repeat++) {
        MUST(second->registry, evict, first->tenure);
        assert_int_equal(beat_count(first, first->tenure, first->tenure), -1);
        assert_int_equal(beat_count(second, 0, first->tenure), -1);
    }
    assert_true(beat_count(first, 0, second->tenure) >= 0);
}

static void partitions_pass_to_another_after_leave(void **state)
{
    Fixture *fixture = *state;
    Store *first = fixture->first.store;
    ChangeCursors cursors = {{0}};
    int64_t followed[2] = {0};
    for (int64_t i = 0; i < 6; i++)
        must_write(first, tallied_write(i % 2, i / 2));
    follow_changes(first, &cursors, followed, 2);
    MUST(first, leave, partitions_for(2));
    first->focus = partitions_for(1);

    Store *second = holder_open(fixture, &fixture->second, partitions_for(2));
    assert_record(second, 1, 3, "xxx");
    must_write(second, tallied_write(1, 3));
    assert_groups(first, "", "g=3 ");
    assert_groups(second, "", "g=4 ");
    assert_int_equal(count_hints(second, "g"), 4);
    follow_changes(second, &cursors, followed, 2);
    assert_int_equal(followed[1], 4);
    MUST(first, tidy, true);
    MUST(second, tidy, true);
    assert_int_equal(tallied(first), 7);

    /* What the first holder once knew of the record no longer holds. */
    MUST(second, leave, partitions_for(2));
    MUST(first, take, fixture->first.tenure, partitions_for(2));
    first->focus = ALL_PARTITIONS;
    assert_int_equal(try_write(first, write_of(1, 3, "stale")), WRITE_CONFLICT);
    must_write(first, tallied_write(1, 4));
    assert_record(first, 1, 5, "xxxxx");
    assert_groups(first, "", "g=8 ");
    follow_changes(first, &cursors, followed, 2);
    assert_int_equal(followed[1], 5);
}

static void take_finds_what_an_evicted_tenure_has_committed(void **state)
{
    Fixture *fixture = *state;
    Store *first = fixture->first.store;
    Store *second = holder_open(fixture, &fixture->second, NO_PARTITIONS);
    ChangeCursors cursors = {{0}};
    int64_t followed[2] = {0};
    for (int64_t i = 0; i < 8; i++) {
        must_write(first, tallied_write(i % 2, i / 2));
        MUST(first, tidy, i == 2);
    }
    follow_changes(first, &cursors, followed, 2);
    MUST(fixture->second.registry, evict, fixture->first.tenure);
    for (unsigned record = 0; record < 2; record++) {
        second->focus = partitions_for(1U << record);
        MUST(second, take, fixture->second.tenure, second->focus);
        assert_record(second, record, 4, "xxxx");
        assert_groups(second, "", "g=4 ");
        assert_int_equal(count_hints(second, "g"), 4);
        must_write(second, write_of(record, 4, "y"));
        follow_changes(second, &cursors, followed, 2);
        assert_int_equal(followed[record], 5);
    }
    /* The evicted holder must not store again what it had put off. */
    first->ops->tidy(first, true, NULL);
    MUST(second, tidy, true);
    second->focus = partitions_for(3);
    assert_groups(second, "", "g=8 ");
    assert_int_equal(tallied(second), 8);
}

static void an_evicted_tenure_commits_nothing(void **state)
{
    Fixture *fixture = *state;
    Holder *first = &fixture->first;
    Store *second = holder_open(fixture, &fixture->second, NO_PARTITIONS);
    must_write(first->store, hinted_write(1, 0, "a"));
    assert_true(confirms_tenure(first->store));
    MUST(fixture->second.registry, evict, first->tenure);
    MUST(second, take, fixture->second.tenure, ALL_PARTITIONS);
    second->focus = ALL_PARTITIONS;
    assert_int_not_equal(try_write(first->store, hinted_write(1, 1, "b")), WRITE_COMMITTED);
    assert_int_not_equal(try_write(first->store, hinted_write(2, 0, "b")), WRITE_COMMITTED);
    assert_false(confirms_tenure(first->store));
    assert_record(second, 1, 1, "a");
    assert_record(second, 2, 0, "");
    must_write(second, hinted_write(1, 1, "c"));
    assert_groups(second, "", "g=2 ");

    /* It comes back under a new tenure. */
    MUST(second, leave, ALL_PARTITIONS);
    first->tenure = ++fixture->last_tenure;
    MUST(first->registry, admit, first->tenure);
    MUST(first->store, take, first->tenure, ALL_PARTITIONS);
    assert_true(confirms_tenure(first->store));
    must_write(first->store, hinted_write(1, 2, "d"));
    assert_record(first->store, 1, 3, "acd");
    assert_groups(first->store, "", "g=3 ");
}

/* Its successor has stored what it had put off. It loads the first record plainly, and prefetches the second. */
static void an_evicted_tenure_reads_no_write_twice(void **state)
{
    Fixture *fixture = *state;
    for (int64_t record = 0; record < 2; record++) {
        Store *first = record == 0 ? fixture->first.store : fixture_reopen(fixture);
        must_write(first, write_of(record, 0, "a"));
        MUST(first, tidy, true);
        must_write(first, write_of(record, 1, "b"));
        Store *second = holder_open(fixture, &fixture->second, NO_PARTITIONS);
        MUST(fixture->second.registry, evict, fixture->first.tenure);
        MUST(second, take, fixture->second.tenure, ALL_PARTITIONS);
        MUST(second, leave, ALL_PARTITIONS);
        holder_close(&fixture->second);

        Address address = address_for(record);
        if (record == 1 && first->ops->prefetch != NULL)
            first->ops->prefetch(first, &address, 1, NULL);
        int64_t revision;
        g_autoptr(GString) body = g_string_new(NULL);
        if (first->ops->load(first, &address, &revision, body, NULL))
            assert_string_equal(body->str, "ab");
    }
}

static void an_evicted_tenure_removes_and_forgets_nothing(void **state)
{
    Fixture *fixture = *state;
    Store *first = fixture->first.store;
    Store *second = holder_open(fixture, &fixture->second, NO_PARTITIONS);
    Write write = write_of(1, 0, "a");
    add_chunk(&write, 1, "kept");
    must_write(first, write);
    must_write(first, write_of(2, 0, "b"));
    must_write(first, removal_of(2, 1));
    MUST(fixture->second.registry, evict, fixture->first.tenure);
    MUST(second, take, fixture->second.tenure, ALL_PARTITIONS);

    const ChangeCursors all = all_changes();
    first->ops->forget(first, &all, &(NoticesLeft){0}, NULL);
    assert_int_not_equal(try_write(first, removal_of(1, 1)), WRITE_COMMITTED);
    assert_int_not_equal(try_write(first, write_of(2, 0, "late")), WRITE_COMMITTED);
    first->ops->tidy(first, true, NULL);
    MUST(second, leave, ALL_PARTITIONS);
    Store *third = fixture_reopen(fixture);
    assert_record(third, 1, 1, "a");
    assert_chunk(third, 1, 1, "kept");
    assert_record(third, 2, 0, "");
    assert_int_equal(forget_notices(third, &(ChangeCursors){{0}}), NOTICES_KEPT);
}

static void *take_focus(void *data)
{
    Holder *holder = data;
    GError *error = NULL;
    holder->store->ops->take(holder->store, holder->tenure, holder->store->focus, &error);
    return error;
}

static void several_take_from_one_evicted_tenure_at_once(void **state)
{
    Fixture *fixture = *state;
    Holder takers[RECORD_PARTITIONS];
    GThread *threads[RECORD_PARTITIONS];
    for (int64_t record = 0; record < RECORD_PARTITIONS; record++) {
        holder_open(fixture, &takers[record], NO_PARTITIONS)->focus = partitions_for(1U << record);
        Write write = write_of(record, 0, "x");
        for (int64_t order = 0; order < 200; order++)
            change_hint(&write, "g", order, true);
        must_write(fixture->first.store, write);
    }
    MUST(takers[0].registry, evict, fixture->first.tenure);
    for (int64_t record = 0; record < RECORD_PARTITIONS; record++)
        threads[record] = g_thread_new("taker", take_focus, &takers[record]);
    for (int64_t record = 0; record < RECORD_PARTITIONS; record++) {
        g_autoptr(GError) error = g_thread_join(threads[record]);
        assert_string_equal(error != NULL ? error->message : "", "");
        assert_record(takers[record].store, record, 1, "x");
        assert_groups(takers[record].store, "", "g=200 ");
        holder_close(&takers[record]);
    }
}

static void *prepare_registry(void *url)
{
    GError *error = NULL;
    Registry *registry = registry_open(url, &error);
    if (registry != NULL) {
        registry->ops->prepare(registry, &error);
        registry->ops->close(registry);
    }
    return error;
}

static void many_prepare_a_new_store_at_once(G_GNUC_UNUSED void **state)
{
    g_autofree char *url = store_under_test->create();
    GThread *threads[16];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = g_thread_new("node", prepare_registry, url);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        g_autoptr(GError) error = g_thread_join(threads[i]);
        assert_string_equal(error != NULL ? error->message : "", "");
    }
}

int run_tenure_tests(void)
{
    const struct CMUnitTest tests[] = {
        CONTRACT_TEST(a_tenure_beats_until_it_is_evicted),
        CONTRACT_TEST(partitions_pass_to_another_after_leave),
        CONTRACT_TEST(take_finds_what_an_evicted_tenure_has_committed),
        CONTRACT_TEST(an_evicted_tenure_commits_nothing),
        CONTRACT_TEST(an_evicted_tenure_reads_no_write_twice),
        CONTRACT_TEST(an_evicted_tenure_removes_and_forgets_nothing),
        CONTRACT_TEST(several_take_from_one_evicted_tenure_at_once),
        cmocka_unit_test(many_prepare_a_new_store_at_once),
    };
    return cmocka_run_group_tests_name("tenures", tests, NULL, NULL);
}
