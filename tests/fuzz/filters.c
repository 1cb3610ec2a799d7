/* Search filters, and the other small languages of requests and settings. */
#include "target.h"

#include "base/containers.h"
#include "core/policy/paths.h"
#include "engine/queries.h"
#include "search/filter/parse.h"
#include "search/opensearch/query.h"
#include "search/opensearch/url.h"
#include "store/cql/url.h"
#include "store/postgres/url.h"

static const char CALL[] = "[{\"a\":[1,{\"b\":\"c\"}],\"first name\":{\"0\":null}},2]";

static void check_scalar(const Value *scalar)
{
    g_autoptr(Text) key = scalar_key(scalar);
    g_autoptr(Value) back = key_scalar(key);
    g_assert(is_plain_text(key) && back != NULL && scalar_compare(back, scalar) == 0);
}

static void check_field(const Field *field)
{
    g_auto(Field) again = {0};
    g_assert(field_parse(field->name, &again, NULL) && text_equal(again.name, field->name));
    g_assert(again.kind == field->kind && field_depth(&again) == field_depth(field));
}

/* It holds if it takes one of its own operands. */
static bool judge(G_GNUC_UNUSED void *context, const Condition *test)
{
    check_field(&test->field);
    for (guint i = 0; test->choices != NULL && i < test->choices->len; i++) {
        check_scalar(test->choices->pdata[i]);
        g_assert(test->test != OPERATOR_IN || test_accepts(test, test->choices->pdata[i]));
    }
    if (test->operand == NULL)
        return test->is_negated;
    check_scalar(test->operand);
    g_autoptr(GString) spelt = g_string_new("input.a = ");
    filter_put_literal(spelt, test->operand);
    g_autoptr(Text) text = text_new(spelt->str, spelt->len);
    g_autoptr(Condition) again = filter_parse(text, NOW, NULL, NULL);
    if (again != NULL)
        g_assert(scalar_compare(((Condition *)again->children->pdata[0])->operand, test->operand) == 0);
    return test_accepts(test, test->operand) != test->is_negated;
}

static void run_filter(Text *text)
{
    GError *error = NULL;
    Mistake mistake = {0};
    g_autoptr(Condition) filter = filter_parse(text, NOW, &mistake, &error);
    if (!check_outcome(filter != NULL, &error)) {
        g_assert(mistake.position <= text->size);
        return;
    }
    condition_holds(filter, judge, NULL);
    int64_t least = INT64_MIN;
    int64_t most = INT64_MAX;
    group_bound(filter, FIELD_BIT(FIELD_STARTED_AT), &least, &most);
    json_t *query = query_of_condition(filter);
    g_assert(query != NULL);
    json_decref(query);
}

static void run_field(Text *text)
{
    GError *error = NULL;
    g_auto(Field) field = {0};
    if (check_outcome(field_parse(text, &field, &error), &error))
        check_field(&field);
}

static void run_key_path(Text *path)
{
    GError *error = NULL;
    if (is_plain_text(path) && check_outcome(path_check(path, &error), &error)) {
        Fragment found = path_follow((Fragment){CALL, strlen(CALL)}, path->data);
        g_assert(found.size == 0 || (found.text >= CALL && found.text + found.size < CALL + sizeof CALL));
    }
}

/* Cursors are made of these three. */
static void run_cursor(Text *text)
{
    HintKey key;
    HintKey same_key;
    if (hint_key_parse(text->data, &key)) {
        g_autoptr(Text) cursor = hint_key_format(&key);
        g_assert(hint_key_parse(cursor->data, &same_key) && hint_key_compare(&key, &same_key) == 0);
    }
    InstanceId id;
    InstanceId same_id;
    if (id_parse(text->data, text->size, &id)) {
        IdText name = id_format(&id);
        g_assert(id_parse(name.text, strlen(name.text), &same_id) && same_id.ordinal == id.ordinal);
        g_assert(address_equal(&same_id.address, &id.address));
    }
    g_autoptr(Value) scalar = key_scalar(text);
    if (scalar != NULL) {
        g_autoptr(GString) spelt = g_string_new(NULL);
        filter_put_literal(spelt, scalar);
    }
}

/* These only parse, and connect to nothing. But they would read any file that a parameter names. */
static void run_url(Text *url)
{
    const char *query = strchr(url->data, '?');
    if (!is_plain_text(url) || (query != NULL && (strstr(query, "file") != NULL || strchr(query, '%') != NULL)))
        return;
    GError *error = NULL;
    g_autoptr(CqlUrl) cassandra = cql_url_parse(url->data, &error);
    if (check_outcome(cassandra != NULL, &error))
        g_assert(cassandra->access.hosts->len > 0 && cassandra->keyspace != NULL);
    g_autoptr(SearchUrl) search = search_url_parse(url->data, &error);
    if (check_outcome(search != NULL, &error))
        g_assert(search->servers->len > 0);
    PgUrl postgres = {0};
    if (g_str_has_prefix(url->data, "postgres://") &&
        check_outcome(pg_url_parse(&postgres, url->data, &error), &error)) {
        g_assert(postgres.label != NULL && postgres.schema != NULL);
        pg_url_clear(&postgres);
    }
    fail(&error, PAWL_ERROR_INVALID, "cannot open %s", url->data);
    error_hide_passwords(error);
    check_outcome(false, &error);
}

const FuzzTarget filters_target = {
    "filters",
    (const Parser[]){{'f', run_filter}, {'n', run_field}, {'p', run_key_path}, {'c', run_cursor}, {'u', run_url}, {0}},
    NULL};
