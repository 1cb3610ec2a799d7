/* The webhooks that are told of alerts. */
#include "alerts/webhook.h"
#include "api/http/listing.h"
#include "api/http/monitoring/alerts.h"
#include "api/http/routes.h"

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
    json_auto_t *settings = read_alert_settings(listing->space, store, error);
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
    const Text *url = ((const AlertChanges *)data)->subject;
    json_t *webhooks = json_object_get(settings, "webhooks");
    bool is_trusted = caller_sees(((const AlertChanges *)data)->exchange->caller, NULL);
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
    submit_alert_changes((AlertChanges){exchange, url, .answer = answer_webhook}, add_webhook);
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
    const Text *id = ((const AlertChanges *)data)->subject;
    if (find_webhook(settings, id->data, error) != NULL)
        json_object_del(json_object_get(settings, "webhooks"), id->data);
}

static void answer_nothing(Exchange *exchange, G_GNUC_UNUSED const json_t *settings, G_GNUC_UNUSED const Text *subject)
{
    respond(exchange, MHD_HTTP_NO_CONTENT, MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT));
}

void delete_webhook(Exchange *exchange)
{
    submit_alert_changes((AlertChanges){exchange, text_from(exchange->id), .answer = answer_nothing}, remove_webhook);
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
    json_auto_t *settings = read_alert_settings(space, store, &job->error);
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
