#include "agent/fetcher.h"

#include "errors.h"

#define FETCHES_AT_ONCE 32

struct Fetcher {
    pawl_agent *agent;
    size_t under_way;
    GQueue waiting;
};

typedef struct {
    Fetcher *fetcher;
    Text *id;
    GArray *items;
    Fetched *done;
    void *data;
} Fetch;

static void on_page(void *data, const msgpack_object *result, const pawl_error *error);

static void ask(Fetch *fetch, const msgpack_object *cursor)
{
    Request *request = request_new("history", 2);
    pack_text(request->out, fetch->id);
    pack_object(request->out, cursor);
    connection_request(fetch->fetcher->agent->connection, request, REPEAT_WHILE_OPEN, on_page, fetch);
}

static void begin_more(Fetcher *fetcher)
{
    for (; fetcher->under_way < FETCHES_AT_ONCE && fetcher->waiting.length > 0; fetcher->under_way++)
        ask(g_queue_pop_head(&fetcher->waiting), &(msgpack_object){.type = MSGPACK_OBJECT_NIL});
}

static void finish(Fetch *fetch, const pawl_error *error)
{
    g_autoptr(pawl_error) fault = NULL;
    if (error == NULL && (fetch->items->len == 0 || item_at(fetch->items, 0)->kind != ITEM_START))
        invalid(&fault, "The history of %s does not begin with a start", text_string(fetch->id));
    error = error != NULL ? error : fault;
    fetch->done(fetch->data, error == NULL ? fetch->items : NULL, error);
    g_array_unref(fetch->items);
    text_unref(fetch->id);
    g_free(fetch);
}

static void on_page(void *data, const msgpack_object *result, const pawl_error *error)
{
    Fetch *fetch = data;
    Fetcher *fetcher = fetch->fetcher;
    if (error == NULL) {
        items_read(fetch->items, field(result, 0));
        if (field(result, 1)->type != MSGPACK_OBJECT_NIL) {
            ask(fetch, field(result, 1));
            return;
        }
    }
    finish(fetch, error);
    fetcher->under_way--;
    while (!connection_is_open(fetcher->agent->connection) && fetcher->waiting.length > 0)
        finish(g_queue_pop_head(&fetcher->waiting), error);
    begin_more(fetcher);
}

Fetcher *fetcher_new(pawl_agent *agent)
{
    Fetcher *fetcher = g_new(Fetcher, 1);
    *fetcher = (Fetcher){.agent = agent};
    return fetcher;
}

void fetcher_free(Fetcher *fetcher)
{
    g_free(fetcher);
}

void fetcher_fetch(Fetcher *fetcher, Text *id, Fetched *done, void *data)
{
    Fetch *fetch = g_new(Fetch, 1);
    *fetch = (Fetch){fetcher, text_ref(id), items_new(), done, data};
    g_queue_push_tail(&fetcher->waiting, fetch);
    begin_more(fetcher);
}
