/* usage: client [FROM TO]
 * The load of ../../lib/languages.js. Its keys are numbered from FROM, and it starts no workflow from TO on. Once the
 * first chains have been started, all happens on the client's thread. */
#include <limits.h>
#include <pawl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef struct {
    pawl_client *client;
    atomic_llong next_value;
    long long end_value;
    long steps;
    double end;
    const char *separator;
} Load;

typedef struct {
    Load *load;
    json_int_t value;
    double began;
} Chain;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void require(bool holds, const pawl_error *error)
{
    if (holds)
        return;
    (void)fprintf(stderr, "%s\n", error != NULL ? error->message : "wrong result");
    _Exit(EXIT_FAILURE);
}

static void start(Chain *chain);

static void finished(void *data, json_t *result, const pawl_error *error)
{
    Chain *chain = data;
    Load *load = chain->load;
    require(json_integer_value(result) == chain->value + load->steps, error);
    printf("%s%.3f", load->separator, (now() - chain->began) * 1000);
    load->separator = ",";
    if (now() < load->end)
        start(chain);
}

static void started(void *data, json_t *id, const pawl_error *error)
{
    require(id != NULL, error);
    pawl_result_async(((Chain *)data)->load->client, json_string_value(id), finished, data);
}

static void start(Chain *chain)
{
    Load *load = chain->load;
    chain->value = load->next_value++;
    if (chain->value >= load->end_value)
        return;
    chain->began = now();
    char key[32];
    (void)snprintf(key, sizeof key, "c%" JSON_INTEGER_FORMAT, chain->value);
    json_t *input = json_pack("{sIsI}", "value", chain->value, "steps", (json_int_t)load->steps);
    pawl_start_async(load->client, "chain", input, &(pawl_start_options){.key = key}, started, chain);
}

int main(int count, char **arguments)
{
    pawl_error *error = NULL;
    Load load = {
        .client = pawl_client_new(NULL, &error),
        .next_value = count == 3 ? strtoll(arguments[1], NULL, 10) : 0,
        .end_value = count == 3 ? strtoll(arguments[2], NULL, 10) : LLONG_MAX,
    };
    require(load.client != NULL, error);
    for (char order[64], *rest; fgets(order, sizeof order, stdin) != NULL;) {
        size_t concurrency = strtoul(order, &rest, 10);
        load.end = now() + strtod(rest, &rest);
        load.steps = strtol(rest, NULL, 10);
        load.separator = "";
        Chain *chains = calloc(concurrency, sizeof(Chain));
        printf("[");
        for (size_t i = 0; i < concurrency; i++) {
            chains[i].load = &load;
            start(&chains[i]);
        }
        pawl_client_wait(load.client);
        printf("]\n");
        (void)fflush(stdout);
        free(chains);
    }
    pawl_client_free(load.client);
    return EXIT_SUCCESS;
}
