/* Alerts and their settings. */
#include "api/http/monitoring/alerts.h"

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

json_t *read_alert_settings(const Text *space, Store *store, GError **error)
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
    json_auto_t *settings = read_alert_settings(listing->space, store, error);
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
    json_auto_t *settings = read_alert_settings(listing->space, store, error);
    put_settings(listing->out, settings);
    return settings != NULL;
}

void get_alert_settings(Exchange *exchange)
{
    Listing *listing = listing_new(exchange, write_settings);
    listing->is_single = true;
    listing_run(listing);
}

static void finish_changing(void *data, const json_t *settings, const GError *error)
{
    AlertChanges *changes = data;
    if (error != NULL)
        respond_error(changes->exchange, error, NULL);
    else
        changes->answer(changes->exchange, settings, changes->subject);
    text_unref(changes->subject);
    g_free(changes);
}

void submit_alert_changes(AlertChanges changes, void (*edit)(void *changes, json_t *settings, GError **error))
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
    const AlertChanges *changes = data;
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
    AlertChanges changes = {exchange, body_text(body, "workflow", input_name), .answer = answer_settings};
    changes.unserved_after = body_integer(body, "unservedAfter", 0, WAIT_MAX, -1);
    changes.backlog_after = body_integer(body, "backlogAfter", 0, WAIT_MAX, -1);
    changes.resolve_after = body_integer(body, "resolveAfter", 0, WAIT_MAX, -1);
    changes.deadline = body_integer(body, "deadline", 0, WAIT_MAX, -1);
    submit_alert_changes(changes, change_settings);
}
