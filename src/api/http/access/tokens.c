/* /v1/tokens and /v1/whoami. */
#include "api/tokens/tokens.h"

#include "api/http/listing.h"
#include "api/http/routes.h"
#include "api/http/writer.h"

static void answer(void *context, GString *json, const GError *error)
{
    Exchange *exchange = context;
    if (json == NULL) {
        respond_done(exchange, error);
        return;
    }
    respond_json(exchange, exchange_is_method(exchange, "POST") ? MHD_HTTP_CREATED : MHD_HTTP_OK, json);
    MHD_add_response_header(exchange->response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
}

static void ask(Exchange *exchange, TokenAsking asking)
{
    size_t limit = (size_t)query_integer(exchange, "limit", 1, PAGE_ITEMS_MAX, PAGE_ITEMS_DEFAULT);
    g_autoptr(Text) cursor = query_text(exchange, "cursor", input_key);
    if (exchange->error == NULL)
        asking(&(TokenQuestion){exchange->engine, exchange->access, exchange->caller, exchange->id, &exchange->body,
                                answer, exchange, limit, cursor});
}

void post_token(Exchange *exchange)
{
    ask(exchange, tokens_create);
}

void get_tokens(Exchange *exchange)
{
    ask(exchange, tokens_list);
}

void delete_token(Exchange *exchange)
{
    ask(exchange, tokens_revoke);
}

void get_whoami(Exchange *exchange)
{
    GString *out = g_string_new(NULL);
    put_object(out, NULL);
    put_flag(out, "open", exchange->caller->id == NULL);
    put_caller(out, exchange->caller);
    end_object(out);
    answer(exchange, out, NULL);
}
