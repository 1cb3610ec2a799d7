/* The client against a server and agent.c. DEAD_URL is an address that closes every connection. */
#include <math.h>
#include <pawl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define UNUSED __attribute__((unused))
#define TEST(name) static void name(UNUSED void **state)
#define THREADS 8
#define IN_FLIGHT 300

static pawl_client *client;
static pawl_error *error;
static char id[PAWL_ID_SIZE];

static void assert_json(json_t *value, const char *expected)
{
    if (value == NULL)
        fail_msg("%s", error->message);
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    assert_string_equal(text, expected);
    free(text);
    json_decref(value);
}

static void assert_fails(bool has_succeeded, pawl_error_kind kind, const char *code, const char *words)
{
    assert_false(has_succeeded);
    if (error->kind != kind || strcmp(error->code, code) != 0 || strstr(error->message, words) == NULL)
        fail_msg("%d %s: %s", error->kind, error->code, error->message);
    pawl_error_free(error);
    error = NULL;
}

static void assert_invalid(bool has_succeeded, const char *words)
{
    assert_fails(has_succeeded, PAWL_INVALID, "invalid", words);
}

static json_t *run(const char *workflow, json_t *input)
{
    return pawl_start(client, workflow, input, NULL, id, &error) ? pawl_result(client, id, &error) : NULL;
}

static void assert_state(pawl_target target, const char *expected)
{
    json_auto_t *status = pawl_status(client, target, &error);
    assert_string_equal(json_string_value(json_object_get(status, "state")), expected);
}

TEST(keys_events_and_control)
{
    pawl_target till = pawl_by_key("Till", "one");
    assert_true(pawl_start(client, "Till", pawl_none(), &(pawl_start_options){.key = "one"}, id, &error));
    bool has_started = pawl_start(client, "Till", pawl_none(), &(pawl_start_options){.key = "one"}, NULL, &error);
    assert_string_equal(error->id, id);
    assert_fails(has_started, PAWL_REFUSED, "key-in-use", "");
    assert_true(pawl_control(client, till, PAWL_PAUSE, NULL, &error));
    assert_state(till, "paused");
    assert_true(pawl_control(client, till, PAWL_RESUME, NULL, &error));
    assert_true(pawl_send(client, till, "Close", json_integer(7), &error));
    assert_json(pawl_result(client, id, &error), "{\"name\":\"Close\",\"data\":7}");
    assert_fails(pawl_send(client, pawl_by_id(id), "Close", pawl_none(), &error), PAWL_REFUSED, "undeliverable",
                 "finished");
    assert_fails(pawl_status(client, pawl_by_key("Till", "none"), &error), PAWL_REFUSED, "not-found", "");
}

TEST(endings)
{
    json_t *result = run("Pay", json_integer(5));
    assert_json(json_incref(json_object_get(error->value, "data")), "5");
    assert_fails(result, PAWL_FAILED, "declined", "No money");
    assert_true(pawl_start(client, "Till", pawl_none(), NULL, id, &error));
    assert_true(pawl_control(client, pawl_by_id(id), PAWL_CANCEL, "too late", &error));
    assert_fails(pawl_result(client, id, &error), PAWL_CANCELLED, "cancelled", "cancelled: too late");
    assert_true(pawl_start(client, "Till", pawl_none(), &(pawl_start_options){.delay = 3600}, id, &error));
    assert_true(pawl_control(client, pawl_by_id(id), PAWL_KILL, NULL, &error));
    assert_fails(pawl_result(client, id, &error), PAWL_KILLED, "killed", "killed");
}

TEST(a_task_on_its_own)
{
    pawl_start_options options = {.priority = 3, .task = &(pawl_task_options){.timeout = 60, .factor = 1.5}};
    assert_true(pawl_start_task(client, "Flaky", pawl_none(), &options, id, &error));
    char expected[100];
    (void)snprintf(expected, sizeof expected, "[\"%s.1\",2]", id);
    assert_json(pawl_result(client, id, &error), expected);
}

TEST(queries_and_updates)
{
    assert_true(pawl_start(client, "Till", pawl_none(), NULL, id, &error));
    pawl_target till = pawl_by_id(id);
    assert_json(pawl_update(client, till, "add", json_integer(5), &error), "5");
    assert_fails(pawl_update(client, till, "add", json_true(), &error), PAWL_REFUSED, "refused", "Not a number");
    assert_fails(pawl_update(client, till, "add", json_integer(-1), &error), PAWL_FAILED, "negative", "No refunds");
    assert_fails(pawl_query(client, till, "step", pawl_none(), &error), PAWL_REFUSED, "code-failed",
                 "cannot take steps");
    assert_fails(pawl_query(client, till, "x", pawl_none(), &error), PAWL_REFUSED, "unknown-name",
                 "total, local, step");
    assert_json(pawl_query(client, till, "local", pawl_none(), &error), "0");
    assert_true(pawl_send(client, till, "Close", pawl_none(), &error));
    json_decref(pawl_result(client, id, &error));
    assert_json(pawl_query(client, till, "total", pawl_none(), &error), "5");
    assert_fails(pawl_query(client, till, "local", pawl_none(), &error), PAWL_REFUSED, "code-failed", "pawl_alloc()");
}

static json_t *nested(int depth)
{
    json_t *value = json_array();
    while (--depth > 0)
        value = json_pack("[o]", value);
    return value;
}

TEST(large_and_deep_values)
{
    size_t size = 5000000;
    char *bytes = calloc(size, 1);
    json_auto_t *large = pawl_bytes(bytes, size);
    free(bytes);
    json_auto_t *deep = nested(2048);
    json_auto_t *large_again = run("Relay", json_incref(large));
    json_auto_t *deep_again = run("Relay", json_incref(deep));
    assert_true(json_equal(large, large_again));
    assert_true(json_equal(deep, deep_again));
    assert_json(run("Relay", json_pack("[fI]", 0.1, (json_int_t)INT64_MIN)),
                "[0.10000000000000001,{\"$pawl\":\"BigInt\",\"value\":\"-9223372036854775808\"}]");
}

TEST(bad_arguments)
{
    assert_invalid(run(NULL, json_string("consumed")), "A workflow's name");
    assert_invalid(run("a\nb", pawl_none()), "control characters");
    assert_invalid(run("Relay", nested(2049)), "2048 deep");
    assert_invalid(run("Relay", json_pack("{s[i{so}]}", "lines", 1, "note", json_string_nocheck("\xff"))),
                   "Cannot store the input of Relay: lines[1].note is not UTF-8");
    assert_invalid(pawl_start(client, "Relay", pawl_none(), &(pawl_start_options){.delay = -1}, id, &error), "delay");
    assert_invalid(pawl_start_task(client, "Echo", pawl_none(), &(pawl_start_options){.key = "k"}, id, &error),
                   "no key");
    assert_invalid(pawl_send(client, pawl_by_key(NULL, "k"), "Go", json_object(), &error), "A workflow's name");
    assert_invalid(pawl_result(client, NULL, &error), "id");
    assert_invalid(pawl_result(NULL, "x", &error), "NULL");
    assert_invalid(pawl_control(client, pawl_by_id("x"), 9, NULL, &error), "no action 9");
    assert_invalid(pawl_client_new(&(pawl_settings){.url = "localhost:1"}, &error), "PAWL_URL");
    assert_invalid(pawl_client_new(&(pawl_settings){.token = "a\r\nb"}, &error), "one line");
    assert_fails(pawl_start(client, "Relay", pawl_none(), &(pawl_start_options){.attributes = "[]"}, id, &error),
                 PAWL_REFUSED, "invalid", "attributes");
    assert_null(pawl_result(client, "", NULL));
}

TEST(a_failed_constructor_is_an_error)
{
    assert_invalid(run("Relay", json_pack("{ss}", "name", "\xff")),
                   "Cannot store the input of Relay: the value is NULL");
    assert_invalid(run("Relay", json_pack("{so}", "count", pawl_bigint("1e3"))), "count is a pawl_bigint()");
    assert_invalid(run("Relay", json_pack("{s[o]}", "days", pawl_date(INT64_MIN))), "days[0] is a pawl_date()");
    assert_true(pawl_start(client, "Till", pawl_none(), NULL, id, &error));
    pawl_target till = pawl_by_id(id);
    assert_invalid(pawl_send(client, till, "Close", json_real(NAN), &error), "the data of Close: the value is NULL");
    assert_invalid(pawl_update(client, till, "add", json_real(NAN), &error), "the data of add: the value is NULL");
    assert_fails(pawl_query(client, till, "null", pawl_none(), &error), PAWL_REFUSED, "code-failed", "is NULL");
    assert_fails(pawl_update(client, till, "null", pawl_none(), &error), PAWL_REFUSED, "code-failed", "is NULL");
    assert_json(run("Relay", json_pack("[o]", pawl_none())), "[null]");
}

TEST(powers_of_two_keep_their_value_beside_a_real_of_16_digits)
{
    /* These read back the same at 15 digits, but not at 16. */
    static const int EXPONENTS[] = {-645, -569, -499, 149, 740, 890, 956, 966};
    for (size_t i = 0; i < sizeof EXPONENTS / sizeof *EXPONENTS; i++) {
        json_auto_t *pair = json_pack("[ff]", ldexp(1, EXPONENTS[i]), 0.1234567890123456);
        json_auto_t *again = run("Relay", json_incref(pair));
        assert_true(json_equal(pair, again));
    }
}

TEST(bad_steps)
{
    assert_json(run("Misuse", pawl_none()),
                "[\"Step 1 was never begun, or has been awaited or cancelled already\","
                "\"A task's name must have 1 to 255 bytes of UTF-8 and no control characters\","
                "\"A race needs at least one step\","
                "\"The length of a wait must be from 0 to 3155760000 seconds, not -1\","
                "\"Attributes must not contain themselves\"]");
}

static json_t *nothing(UNUSED pawl_workflow *workflow, UNUSED json_t *input)
{
    return NULL;
}

static bool serve(pawl_workflow_definition first, pawl_workflow_definition second)
{
    pawl_agent *agent = pawl_agent_new(NULL, &error);
    pawl_agent_add_workflow(agent, &first);
    pawl_agent_add_workflow(agent, &second);
    pawl_agent_stop(agent);
    bool has_served = pawl_agent_run(agent, &error);
    pawl_agent_free(agent);
    return has_served;
}

TEST(bad_definitions)
{
    pawl_workflow_definition good = {.name = "A", .function = nothing};
    assert_true(serve(good, (pawl_workflow_definition){.name = "B", .function = nothing}));
    assert_invalid(serve(good, good), "defined twice");
    assert_invalid(serve(good, (pawl_workflow_definition){.name = "B"}), "B has no function");
    assert_invalid(serve(good, (pawl_workflow_definition){.name = "B", .function = nothing, .policy = "{"}),
                   "the policy of B");
    assert_invalid(pawl_agent_new(&(pawl_agent_options){.stack_size = 1}, &error), "stack_size");
}

static atomic_llong sum;

static void on_result(UNUSED void *data, json_t *value, UNUSED const pawl_error *fault)
{
    sum += json_integer_value(value);
}

static void on_start(void *data, json_t *value, UNUSED const pawl_error *fault)
{
    pawl_result_async(client, json_string_value(value), on_result, data);
}

static void *run_some(UNUSED void *data)
{
    for (int i = 0; i < 10; i++) {
        char own[PAWL_ID_SIZE];
        pawl_start(client, "Relay", json_integer(1), NULL, own, NULL);
        json_auto_t *result = pawl_result(client, own, NULL);
        sum += json_integer_value(result);
    }
    return NULL;
}

TEST(threads_and_callbacks_share_a_client)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, run_some, NULL);
    for (int i = 0; i < IN_FLIGHT; i++)
        pawl_start_async(client, "Relay", json_integer(1000), NULL, on_start, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    pawl_client_wait(client);
    assert_int_equal(sum, IN_FLIGHT * 1000 + THREADS * 10);
}

static void block(UNUSED void *data, UNUSED json_t *value, UNUSED const pawl_error *fault)
{
    pawl_result(client, "x", &error);
}

static void note_kind(void *kind, UNUSED json_t *value, const pawl_error *fault)
{
    *(pawl_error_kind *)kind = fault->kind;
}

TEST(callbacks_always_come_and_cannot_block)
{
    pawl_start_async(client, NULL, pawl_none(), NULL, block, NULL);
    pawl_client_wait(client);
    assert_invalid(false, "must not block");
    pawl_client *other = pawl_client_new(NULL, &error);
    pawl_error_kind kind = 0;
    assert_true(pawl_start(other, "Unserved", pawl_none(), NULL, id, &error));
    pawl_result_async(other, id, note_kind, &kind);
    pawl_client_free(other);
    assert_int_equal(kind, PAWL_STOPPED);
    pawl_start_async(NULL, "Relay", json_string("consumed"), NULL, note_kind, &kind);
    pawl_client_wait(NULL);
    assert_int_equal(kind, PAWL_INVALID);
}

static atomic_int waiter_id;

static void *wait_for_all(void *other)
{
    /* At this priority it wakes last, once the client's memory could be gone. */
    pthread_setschedparam(pthread_self(), SCHED_IDLE, &(struct sched_param){0});
    waiter_id = gettid();
    pawl_client_wait(other);
    return NULL;
}

static bool is_asleep(int thread)
{
    char text[100];
    (void)snprintf(text, sizeof text, "/proc/self/task/%d/stat", thread);
    FILE *file = fopen(text, "re");
    if (file == NULL)
        return false;
    bool sleeps = fgets(text, sizeof text, file) != NULL && strstr(text, ") S ") != NULL;
    (void)fclose(file);
    return sleeps;
}

TEST(freeing_a_client_releases_the_threads_that_wait_for_it)
{
    pawl_client *other = pawl_client_new(NULL, &error);
    assert_true(pawl_start(other, "Unserved", pawl_none(), NULL, id, &error));
    pawl_result_async(other, id, NULL, NULL);
    /* After this answer the client's thread is idle, so the waiter sleeps on nothing but the wait. */
    json_decref(pawl_status(other, pawl_by_id(id), &error));
    pthread_t thread;
    pthread_create(&thread, NULL, wait_for_all, other);
    while (!is_asleep(waiter_id))
        usleep(1000);
    pawl_client_free(other);
    assert_int_equal(pthread_join(thread, NULL), 0);
}

static void count_refusal(void *count, UNUSED json_t *value, const pawl_error *fault)
{
    *(int *)count += strcmp(fault->code, "backlog") == 0;
}

TEST(the_backlog_has_a_limit)
{
    /* Attributes are sent as they are, which makes large calls cheap. Eight fill the backlog. */
    size_t size = 32 << 20;
    char *large = calloc(size + 1, 1);
    memset(large, ' ', size);
    pawl_client *lost = pawl_client_new(&(pawl_settings){.url = getenv("DEAD_URL"), .timeout = 3600}, &error);
    int refusals = 0;
    for (int i = 0; i < 10; i++)
        pawl_start_async(lost, "Relay", pawl_none(), &(pawl_start_options){.attributes = large}, count_refusal,
                         &refusals);
    assert_fails(pawl_result(lost, "x", &error), PAWL_REFUSED, "backlog", "256 MiB");
    pawl_client_free(lost);
    assert_int_equal(refusals, 2);

    lost = pawl_client_new(&(pawl_settings){.url = getenv("DEAD_URL"), .timeout = 0.001}, &error);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 5; i++)
            pawl_start_async(lost, "Relay", pawl_none(), &(pawl_start_options){.attributes = large}, count_refusal,
                             &refusals);
        pawl_client_wait(lost);
    }
    pawl_client_free(lost);
    free(large);
    assert_int_equal(refusals, 2);
}

TEST(addresses)
{
    char urls[200];
    (void)snprintf(urls, sizeof urls, "%s, %s/ ,%s", getenv("DEAD_URL"), getenv("PAWL_URL"), getenv("DEAD_URL"));
    for (int i = 0; i < 5; i++) {
        pawl_client *other = pawl_client_new(&(pawl_settings){.url = urls}, &error);
        assert_true(pawl_start(other, "Unserved", pawl_none(), NULL, NULL, &error));
        pawl_client_free(other);
    }
    pawl_client *lost = pawl_client_new(&(pawl_settings){.url = getenv("DEAD_URL"), .timeout = 0.05}, &error);
    assert_fails(pawl_result(lost, "x", &error), PAWL_UNAVAILABLE, "unavailable", "No Pawl server answered at");
    pawl_client_free(lost);
    (void)snprintf(urls, sizeof urls, "%s/v1/elsewhere", getenv("PAWL_URL"));
    lost = pawl_client_new(&(pawl_settings){.url = urls}, &error);
    assert_fails(pawl_result(lost, "x", &error), PAWL_REFUSED, "not-found", "status 404");
    pawl_client_free(lost);
}

TEST(signals_are_left_alone)
{
    static const int NUMBERS[] = {SIGPIPE, SIGINT, SIGTERM, SIGALRM};
    for (size_t i = 0; i < sizeof NUMBERS / sizeof *NUMBERS; i++) {
        struct sigaction action;
        sigaction(NUMBERS[i], NULL, &action);
        assert_true(action.sa_handler == SIG_DFL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_events_and_control),
        cmocka_unit_test(endings),
        cmocka_unit_test(a_task_on_its_own),
        cmocka_unit_test(queries_and_updates),
        cmocka_unit_test(large_and_deep_values),
        cmocka_unit_test(bad_arguments),
        cmocka_unit_test(a_failed_constructor_is_an_error),
        cmocka_unit_test(powers_of_two_keep_their_value_beside_a_real_of_16_digits),
        cmocka_unit_test(bad_steps),
        cmocka_unit_test(bad_definitions),
        cmocka_unit_test(threads_and_callbacks_share_a_client),
        cmocka_unit_test(callbacks_always_come_and_cannot_block),
        cmocka_unit_test(freeing_a_client_releases_the_threads_that_wait_for_it),
        cmocka_unit_test(the_backlog_has_a_limit),
        cmocka_unit_test(addresses),
        cmocka_unit_test(signals_are_left_alone),
    };
    client = pawl_client_new(NULL, NULL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    pawl_client_free(client);
    return failures;
}
