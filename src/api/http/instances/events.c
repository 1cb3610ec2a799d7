/* Sending events, and listing those that are held or undeliverable. */
#include "api/http/commands.h"
#include "api/http/listing.h"
#include "api/http/routes.h"
#include "core/hints.h"
#include "core/inbox.h"

static void put_acceptance(GString *out, const Command *command, const Verdict *verdict)
{
    put_object(out, NULL);
    put_string(out, "status", send_status_name(verdict->status));
    put_id(out, "instance", &(InstanceId){command->target.address, verdict->ordinal});
    end_object(out);
}

static void read_receiver(Exchange *exchange, Command *command)
{
    const Body *body = &exchange->body;
    g_autoptr(Text) id = body_text(body, "instance", input_key);
    command->workflow = body_text(body, "workflow", input_name);
    command->key = body_key(body, "key");
    if (exchange->error != NULL)
        return;
    if (id != NULL && command->workflow == NULL && command->key == NULL && !command->starts)
        input_id(id->data, id->size, &command->target, &exchange->error);
    else if (id == NULL && command->workflow != NULL && command->key != NULL)
        command_aim(command);
    else
        fail(&exchange->error, PAWL_ERROR_INVALID,
             "an event needs either \"workflow\" and \"key\", or else \"instance\" and no \"start\"");
}

void post_event(Exchange *exchange)
{
    const Body *body = &exchange->body;
    Command command = exchange_command(exchange, COMMAND_SEND);
    body_require(body, "name");
    command.name = body_text(body, "name", input_name);
    command.value = body_value(body, "data");
    command.starts = body_has(body, "start");
    g_auto(Body) start;
    body_nested(body, "start", START_FIELDS, &start);
    exchange_read_start(exchange, &start, &command);
    read_receiver(exchange, &command);
    exchange_submit(exchange, &command, (Answering){.status = MHD_HTTP_ACCEPTED, .from_verdict = put_acceptance});
}

/* `event` has the fields that give_up stores, and `until` if it is held. */
static void put_event(Listing *listing, const Entry *event)
{
    GString *out = listing->out;
    put_object(out, NULL);
    put_string(out, "state", event->until != 0 ? "held" : "undeliverable");
    put_text(out, "name", event->name);
    put_value(out, "data", event->value);
    put_text(out, "workflow", event->target);
    put_text(out, "key", event->key);
    put_text(out, "instance", event->instance);
    put_text(out, "reason", event->incident.message);
    put_time(out, "receivedAt", event->time);
    put_time(out, "expiresAt", event->until);
    end_object(out);
    listing->count++;
}

static bool put_listed_event(Listing *listing, Store *store, const Hint *hint, GError **error)
{
    if (hint->group->data[0] == GROUP_UNDELIVERABLE[0]) {
        g_auto(Entry) lost;
        bool is_read = query_undeliverable(store, &hint->key, &lost, error);
        if (is_read)
            put_event(listing, &lost);
        return is_read;
    }
    const Record *record = listing_record(listing, store, &hint->key.address, error);
    const Event *held = record == NULL ? NULL : inbox_event(&record->inbox, hint->key.item);
    if (held != NULL && held->held_until != 0)
        put_event(listing, &(Entry){.time = held->time,
                                    .until = held->held_until,
                                    .name = held->name,
                                    .value = held->value,
                                    .target = record->workflow,
                                    .key = record->key});
    return record != NULL;
}

static GArray *find_events(void *data, Store *store, GError **error)
{
    const Listing *listing = data;
    const char *letters = listing->state == NULL            ? GROUP_HELD GROUP_UNDELIVERABLE
                          : text_is(listing->state, "held") ? GROUP_HELD
                                                            : GROUP_UNDELIVERABLE;
    return query_letters(store, letters, listing->space, error);
}

static bool write_events(Listing *listing, Store *store, GError **error)
{
    return listing_put_hints(listing, store, find_events, put_listed_event, error);
}

void get_events(Exchange *exchange)
{
    static const char *const STATES_OF_EVENTS[] = {"held", "undeliverable", NULL};
    Listing *listing = listing_new(exchange, write_events);
    listing->state = query_choice(exchange, "state", STATES_OF_EVENTS);
    listing_run(listing);
}
