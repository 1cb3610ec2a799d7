/* A node that is cut off from the one that holds the tokens. */
#include "unit.h"

#include "api/tokens/tokens.h"
#include "base/json_tree.h"
#include "bpmn/catalog/catalog.h"
#include "network.h"

#define LET_IN (-1)

typedef struct {
    Network network;
    Access *access[2];
    int holder;
    int other;
    bool is_answered;
    json_t *token;
} World;

static void run_a_little(World *world)
{
    network_run_a_little(&world->network);
    access_refresh(world->access[0]);
    access_refresh(world->access[1]);
}

static void take_answer(void *context, GString *json, const GError *error)
{
    World *world = context;
    assert_null(error);
    world->is_answered = true;
    if (json == NULL)
        return;
    world->token = json_loads(json->str, 0, NULL);
    g_string_free(json, TRUE);
}

static void ask_holder(World *world, TokenAsking ask)
{
    static const char WISH[] = "{\"role\": \"viewer\"}";
    g_autoptr(GError) error = NULL;
    g_auto(Body) body = {0};
    assert_true(body_parse(&body, WISH, strlen(WISH), TOKEN_FIELDS, &error));
    world->is_answered = false;
    ask(&(TokenQuestion){world->network.nodes[world->holder].engine, world->access[world->holder], NULL,
                         json_member_string(world->token, "id"), &body, take_answer, world, 0, NULL});
    while (!world->is_answered)
        run_a_little(world);
}

/* An error's code, or LET_IN. */
static int try_token(const World *world, int node)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Caller) caller = access_identify(world->access[node], json_member_string(world->token, "token"), &error);
    return caller != NULL ? LET_IN : error->code;
}

static void pass_seconds(World *world, int seconds)
{
    for (int i = 0; i < seconds; i++) {
        world->network.steady_time_skipped += SECOND;
        for (int j = 0; j < 20; j++)
            run_a_little(world);
    }
}

static void await_outcome(World *world, int outcome)
{
    int64_t deadline = g_get_monotonic_time() + G_TIME_SPAN_MINUTE;
    while (try_token(world, world->other) != outcome && g_get_monotonic_time() < deadline)
        run_a_little(world);
    assert_int_equal(try_token(world, world->other), outcome);
}

static int set_up(void **state)
{
    World *world = *state = g_new0(World, 1);
    network_init(&world->network, 2);
    g_autoptr(Text) space = text_from(TOKENS_SPACE);
    InstanceId catalog = catalog_run(space);
    world->holder = (int)network_holder(&world->network, &catalog.address)->id - 1;
    world->other = 1 - world->holder;
    for (int i = 0; i < 2; i++) {
        world->access[i] = access_new(world->network.nodes[i].engine, false);
        assert_int_equal(try_token(world, i), PAWL_ERROR_STORAGE);
    }
    ask_holder(world, tokens_create);
    assert_int_equal(try_token(world, world->other), LET_IN);
    return 0;
}

static int tear_down(void **state)
{
    g_autofree World *world = *state;
    network_clear(&world->network);
    access_free(world->access[0]);
    access_free(world->access[1]);
    json_decref(world->token);
    return 0;
}

static void a_node_that_may_have_missed_a_revocation_lets_nobody_in(void **state)
{
    World *world = *state;
    network_set_link(&world->network, 0, 1, false);
    ask_holder(world, tokens_revoke);
    assert_int_equal(try_token(world, world->holder), PAWL_ERROR_UNAUTHORIZED);
    pass_seconds(world, 10);
    assert_int_equal(try_token(world, world->other), PAWL_ERROR_STORAGE);
    network_mend(&world->network);
    await_outcome(world, PAWL_ERROR_UNAUTHORIZED);
}

static void a_good_token_counts_again_once_the_link_is_back(void **state)
{
    World *world = *state;
    network_set_link(&world->network, 0, 1, false);
    pass_seconds(world, 10);
    assert_int_equal(try_token(world, world->other), PAWL_ERROR_STORAGE);
    assert_int_equal(try_token(world, world->holder), LET_IN);
    network_mend(&world->network);
    await_outcome(world, LET_IN);
}

static void tokens_count_while_their_shard_is_down(void **state)
{
    World *world = *state;
    network_set_link(&world->network, 0, 1, false);
    for (unsigned i = 0; i < PARTITIONS; i++)
        world->network.routes[i].is_down = world->network.routes[i].node == world->holder + 1;
    engine_set_routes(world->network.nodes[world->other].engine, world->network.routes);
    pass_seconds(world, 60);
    assert_int_equal(try_token(world, world->other), LET_IN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_node_that_may_have_missed_a_revocation_lets_nobody_in, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_good_token_counts_again_once_the_link_is_back, set_up, tear_down),
        cmocka_unit_test_setup_teardown(tokens_count_while_their_shard_is_down, set_up, tear_down),
    };
    return cmocka_run_group_tests_name("access", tests, NULL, NULL);
}
