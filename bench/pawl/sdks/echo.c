/* The client of payloads.js. For each line of JSON it prints the ms that the value takes through a task and back. */
#include <glib.h>
#include <pawl.h>
#include <stdio.h>
#include <stdlib.h>

static bool echo(pawl_client *client, const char *text, pawl_error **error)
{
    json_auto_t *value = json_loads(text, JSON_DECODE_ANY, NULL);
    int64_t began = g_get_monotonic_time();
    char id[PAWL_ID_SIZE];
    json_auto_t *result =
        pawl_start(client, "echo", json_incref(value), NULL, id, error) ? pawl_result(client, id, error) : NULL;
    int64_t microseconds = g_get_monotonic_time() - began;
    return json_equal(result, value) && printf("%.3f\n", (double)microseconds / 1000) > 0 && fflush(stdout) == 0;
}

int main(void)
{
    pawl_error *error = NULL;
    pawl_client *client = pawl_client_new(NULL, &error);
    bool is_right = client != NULL;
    char *text = NULL;
    for (size_t room = 0; is_right && getline(&text, &room, stdin) > 0;)
        is_right = echo(client, text, &error);
    free(text);
    if (!is_right)
        (void)fprintf(stderr, "%s\n", error != NULL ? error->message : "wrong result: the value has changed");
    return !is_right;
}
