/* Alerts, their settings, and the webhooks that are told of them. */
#include "alerts/alerts.h"
#include "alerts/webhook.h"
#include "api/http/listing.h"
#include "api/http/routes.h"

#define DEADLINES_MAX 200
#define WAIT_MAX (3650LL * 24 * 3600 * SECOND)

static void put_json(GString *out, const char *name, const json_t *value)
{
    g_autoptr(Text) text = json_to_text(value);
    put_value(out, name, text);
}

static json_t *read_settings(const Text *space, Store *store, GError **error)
{
    g_autoptr(Text) note = NULL;
    return query_note(store, space, ALERTS_TOPIC, NULL, &note, error) ? alert_settings_parse(note) : NULL;
}

static int compare_newest_first(gconstpointer a, gconstpointer b)
{
    return COMPARE(json_member_integer(*(json_t *const *)b, "openedAt"),
                   json_member_integer(*(json_t *const *)a, "openedAt"));
}

static void put_alert(GString *out, const Text *space, const json_t *alert, json_t *webhooks)
{
    json_auto_t *shown = alert_describe(alert, space);
    json_t *untold = json_array();
    const char *id;
    json_t *webhook;
    json_object_foreach (webhooks, id, webhook) {
        if (alert_news_for(alert, id) != NULL)
            json_array_append_new(untold, json_string(id));
    }
    json_object_set_new(shown, "untold", untold);
    put_json(out, NULL, shown);
}

static void release_json(void *value)
{
    json_decref(value);
}

static bool write_alerts(Listing *listing, Store *store, GError **error)
{
    json_auto_t *settings = read_settings(listing->space, store, error);
    g_autoptr(GArray) notes = settings == NULL ? NULL : query_notes(store, listing->space, ALERTS_TOPIC, error);
    int64_t next;
    if (notes == NULL || !listing_offset(listing, &next, error))
        return false;
    g_autoptr(GPtrArray) alerts = g_ptr_array_new_with_free_func(release_json);
    FOR_EACH_IN (Note, note, notes) {
        if (note->name != NULL)
            g_ptr_array_add(alerts, json_loadb(note->value->data, note->value->size, 0, NULL));
    }
    g_ptr_array_sort(alerts, compare_newest_first);
    for (; next < alerts->len && !listing_is_full(listing); next++, listing->count++)
        put_alert(listing->out, listing->space, alerts->pdata[next], json_object_get(settings, "webhooks"));
    listing->next = next < alerts->len ? text_printf("%" PRId64, next) : NULL;
    return true;
}

void get_alerts(Exchange *exchange)
{
    listing_run(listing_new(exchange, write_alerts));
}

static void put_settings(GString *out, const json_t *settings)
{
    put_object(out, NULL);
    put_int(out, "unservedAfter", json_member_integer(settings, "unservedAfter"));
    put_int(out, "backlogAfter", json_member_integer(settings, "backlogAfter"));
    put_int(out, "resolveAfter", json_member_integer(settings, "resolveAfter"));
    put_array(out, "deadlines");
    const char *workflow;
    json_t *deadline;
    json_object_foreach (json_object_get(settings, "deadlines"), workflow, deadline) {
        put_object(out, NULL);
        put_string(out, "workflow", workflow);
        put_int(out, "deadline", json_integer_value(deadline));
        end_object(out);
    }
    end_array(out);
    end_object(out);
}

static bool write_settings(Listing *listing, Store *store, GError **error)
{
    json_auto_t *settings = read_settings(listing->space, store, error);
    put_settings(listing->out, settings);
    return settings != NULL;
}

void get_alert_settings(Exchange *exchange)
{
    Listing *listing = listing_new(exchange, write_settings);
    listing->is_single = true;
    listing_run(listing);
}

/* A request's changes. A number that it leaves alone is negative. */
typedef struct {
    Exchange *exchange;
    Text *subject; /* A workflow, or a webhook's URL or id. */
    int64_t unserved_after;
    int64_t backlog_after;
    int64_t resolve_after;
    int64_t deadline;
    void (*answer)(Exchange *exchange, const json_t *settings, const Text *subject);
} Changes;

static void finish_changing(void *data, const json_t *settings, const GError *error)
{
    Changes *changes = data;
    if (error != NULL)
        respond_error(changes->exchange, error, NULL);
    else
        changes->answer(changes->exchange, settings, changes->subject);
    text_unref(changes->subject);
    g_free(changes);
}

static void submit(Changes changes, void (*edit)(void *changes, json_t *settings, GError **error))
{
    Exchange *exchange = changes.exchange;
    if (exchange->error != NULL)
        text_unref(changes.subject);
    else
        alert_settings_edit(exchange->engine, exchange->space,
                            (SettingsEdit){edit, finish_changing, g_memdup2(&changes, sizeof changes)});
}

static void change_settings(void *data, json_t *settings, GError **error)
{
    const Changes *changes = data;
    json_t *deadlines = json_object_get(settings, "deadlines");
    if (changes->unserved_after >= 0)
        json_object_set_new(settings, "unservedAfter", json_integer(changes->unserved_after));
    if (changes->backlog_after >= 0)
        json_object_set_new(settings, "backlogAfter", json_integer(changes->backlog_after));
    if (changes->resolve_after >= 0)
        json_object_set_new(settings, "resolveAfter", json_integer(changes->resolve_after));
    if (changes->deadline == 0)
        json_object_del(deadlines, changes->subject->data);
    else if (changes->deadline > 0)
        json_object_set_new(deadlines, changes->subject->data, json_integer(changes->deadline));
    if (json_object_size(deadlines) > DEADLINES_MAX)
        fail(error, PAWL_ERROR_TOO_LARGE, "at most %d workflows of a namespace have a deadline", DEADLINES_MAX);
}

static void answer_settings(Exchange *exchange, const json_t *settings, G_GNUC_UNUSED const Text *subject)
{
    GString *out = g_string_new(NULL);
    put_settings(out, settings);
    respond_json(exchange, MHD_HTTP_OK, out);
}

void post_alert_settings(Exchange *exchange)
{
    const Body *body = &exchange->body;
    if (body_has(body, "workflow") || body_has(body, "deadline")) {
        body_require(body, "workflow");
        body_require(body, "deadline");
    }
    Changes changes = {exchange, body_text(body, "workflow", input_name), .answer = answer_settings};
    changes.unserved_after = body_integer(body, "unservedAfter", 0, WAIT_MAX, -1);
    changes.backlog_after = body_integer(body, "backlogAfter", 0, WAIT_MAX, -1);
    changes.resolve_after = body_integer(body, "resolveAfter", 0, WAIT_MAX, -1);
    changes.deadline = body_integer(body, "deadline", 0, WAIT_MAX, -1);
    submit(changes, change_settings);
}

static void put_webhook(GString *out, const char *id, const json_t *webhook, bool shows_secret)
{
    g_autofree char *origin = webhook_origin(json_member_string(webhook, "url"), NULL);
    put_object(out, NULL);
    put_string(out, "id", id);
    put_string(out, "origin", origin);
    put_string(out, "error", json_member_string(webhook, "error"));
    if (shows_secret)
        put_string(out, "secret", json_member_string(webhook, "secret"));
    end_object(out);
}

static bool write_webhooks(Listing *listing, Store *store, GError **error)
{
    json_auto_t *settings = read_settings(listing->space, store, error);
    const char *id;
    json_t *webhook;
    json_object_foreach (json_object_get(settings, "webhooks"), id, webhook)
        put_webhook(listing->out, id, webhook, false);
    return settings != NULL;
}

void get_webhooks(Exchange *exchange)
{
    listing_run(listing_new(exchange, write_webhooks));
}

static const char *find_url(const json_t *settings, const Text *url)
{
    const char *id;
    json_t *webhook;
    json_object_foreach (json_object_get(settings, "webhooks"), id, webhook) {
        if (text_is(url, json_member_string(webhook, "url")))
            return id;
    }
    return NULL;
}

static void add_webhook(void *data, json_t *settings, GError **error)
{
    const Text *url = ((const Changes *)data)->subject;
    json_t *webhooks = json_object_get(settings, "webhooks");
    bool is_trusted = caller_sees(((const Changes *)data)->exchange->caller, NULL);
    const char *known = find_url(settings, url);
    if (known != NULL && is_trusted)
        json_object_del(json_object_get(webhooks, known), "publicOnly");
    if (known != NULL)
        return;
    g_autofree char *id = g_strdup_printf("%08x%04x", g_random_int(), g_random_int() >> 16U);
    g_autofree char *secret = webhook_make_secret();
    json_object_set_new(webhooks, id,
                        json_pack("{s:s,s:s,s:b}", "url", url->data, "secret", secret, "publicOnly", !is_trusted));
    if (json_object_size(webhooks) > WEBHOOKS_MAX)
        fail(error, PAWL_ERROR_TOO_LARGE, "a namespace has at most %d webhooks", WEBHOOKS_MAX);
}

static void answer_webhook(Exchange *exchange, const json_t *settings, const Text *url)
{
    GString *out = g_string_new(NULL);
    const char *id = find_url(settings, url);
    put_webhook(out, id, json_object_get(json_object_get(settings, "webhooks"), id), true);
    respond_json(exchange, MHD_HTTP_CREATED, out);
}

void post_webhook(Exchange *exchange)
{
    body_require(&exchange->body, "url");
    Text *url = body_text(&exchange->body, "url", input_command_id);
    if (url != NULL)
        g_free(webhook_origin(url->data, &exchange->error));
    submit((Changes){exchange, url, .answer = answer_webhook}, add_webhook);
}

static const json_t *find_webhook(const json_t *settings, const char *id, GError **error)
{
    const json_t *webhook = json_object_get(json_object_get(settings, "webhooks"), id);
    g_autofree char *excerpt = input_excerpt(id, strlen(id));
    if (webhook == NULL)
        fail(error, PAWL_ERROR_NOT_FOUND, "this namespace has no webhook %s", excerpt);
    return webhook;
}

static void remove_webhook(void *data, json_t *settings, GError **error)
{
    const Text *id = ((const Changes *)data)->subject;
    if (find_webhook(settings, id->data, error) != NULL)
        json_object_del(json_object_get(settings, "webhooks"), id->data);
}

static void answer_nothing(Exchange *exchange, G_GNUC_UNUSED const json_t *settings, G_GNUC_UNUSED const Text *subject)
{
    respond(exchange, MHD_HTTP_NO_CONTENT, MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT));
}

void delete_webhook(Exchange *exchange)
{
    submit((Changes){exchange, text_from(exchange->id), .answer = answer_nothing}, remove_webhook);
}

typedef struct {
    Job job;
    Exchange *exchange;
    Message message;
} Trial;

static void prepare_trial(Job *job, Store *store)
{
    Trial *trial = (Trial *)job;
    const Text *space = trial->exchange->space;
    json_auto_t *settings = read_settings(space, store, &job->error);
    const json_t *webhook = settings == NULL ? NULL : find_webhook(settings, trial->exchange->id, &job->error);
    g_autofree char *id = g_uuid_string_random();
    g_autofree char *text = g_strdup_printf("Pawl, %s: This is a test of the webhook.", space->data);
    json_auto_t *data = json_pack("{s:s}", "namespace", space->data);
    if (webhook != NULL)
        trial->message = message_new(webhook, id, "webhook.test", g_get_real_time() / 1000, text, data);
}

static void send_trial(void *data)
{
    Trial *trial = data;
    message_send(&trial->message, &trial->job.error);
}

static void answer_trial(void *data)
{
    Trial *trial = data;
    g_autoptr(GError) error = trial->job.error;
    if (trial->message.url == NULL) {
        respond_error(trial->exchange, error, NULL);
    } else {
        GString *out = g_string_new(NULL);
        put_object(out, NULL);
        put_flag(out, "delivered", error == NULL);
        put_string(out, "error", error == NULL ? NULL : error->message);
        end_object(out);
        respond_json(trial->exchange, MHD_HTTP_OK, out);
    }
    message_clear(&trial->message);
    g_free(trial);
}

static void begin_trial(Job *job)
{
    Trial *trial = (Trial *)job;
    if (job->error != NULL)
        answer_trial(trial);
    else
        http_do_aside(trial->exchange->http, send_trial, answer_trial, trial);
}

void post_webhook_test(Exchange *exchange)
{
    Trial *trial = g_new(Trial, 1);
    *trial = (Trial){.job = {.run = prepare_trial, .done = begin_trial}, .exchange = exchange};
    engine_run(exchange->engine, &trial->job);
}
