#include "bpmn/feel/datum.h"

#include "base/containers.h"
#include "bpmn/feel/exchange.h"
#include "bpmn/feel/temporal.h"

#include <string.h>

#define UNINDEXED_ENTRIES_MAX 8

Datum datum_real(double real)
{
    Decimal number;
    return decimal_from_double(real, &number) ? datum_number(number) : NO_DATUM;
}

bool datum_to_int(Datum datum, int64_t *number)
{
    return datum.kind == DATUM_NUMBER && decimal_to_whole(decimal_round(datum.number, 0, ROUND_DOWN), number) &&
           *number >= -INT32_MAX && *number <= INT32_MAX;
}

static Datum keep_string(FeelRun *run, const char *bytes, size_t size)
{
    return run->error != NULL ? NO_DATUM
                              : datum_text(feel_keep(run, text_new(bytes, size), (GDestroyNotify)text_unref));
}

Datum datum_string(FeelRun *run, const char *bytes, size_t size)
{
    feel_reserve(run, size);
    return keep_string(run, bytes, size);
}

Datum datum_built(FeelRun *run, GString *built)
{
    Datum string = keep_string(run, built->str, built->len);
    g_string_free(built, true);
    return string;
}

static GArray *keep_array(FeelRun *run, size_t element_size)
{
    return feel_keep(run, g_array_new(false, false, element_size), (GDestroyNotify)g_array_unref);
}

Datum datum_list(FeelRun *run)
{
    return (Datum){.kind = DATUM_LIST, .list = {keep_array(run, sizeof(Datum)), 0}};
}

bool datum_add(FeelRun *run, Datum *list, Datum item)
{
    if (!feel_reserve(run, sizeof item))
        return false;
    g_array_append_val(list->list.array, item);
    list->list.count++;
    return true;
}

Datum datum_context(FeelRun *run)
{
    return (Datum){.kind = DATUM_CONTEXT, .context = feel_allocate(run, sizeof(DatumContext))};
}

const GArray *datum_entries(FeelRun *run, DatumContext *context)
{
    if (context->entries != NULL)
        return context->entries;
    context->entries = keep_array(run, sizeof(DatumEntry));
    const GArray *members = context->source == NULL ? NULL : value_members(context->source);
    for (guint i = 0; members != NULL && i < members->len && run->error == NULL; i++) {
        const NamedValue *member = &g_array_index(members, NamedValue, i);
        datum_put(run, context, member->name, feel_import(run, member->value));
    }
    return context->entries;
}

static DatumEntry *find_entry(FeelRun *run, DatumContext *context, const Text *key)
{
    const GArray *entries = datum_entries(run, context);
    feel_scan(run, key);
    if (context->index != NULL) {
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(context->index, key));
        return place == 0 ? NULL : &g_array_index(entries, DatumEntry, place - 1);
    }
    for (guint i = 0; i < entries->len; i++)
        if (text_equal(g_array_index(entries, DatumEntry, i).key, key))
            return &g_array_index(entries, DatumEntry, i);
    return NULL;
}

const Datum *datum_find(FeelRun *run, DatumContext *context, const Text *key)
{
    const DatumEntry *entry = find_entry(run, context, key);
    return entry == NULL ? NULL : &entry->value;
}

void datum_put(FeelRun *run, DatumContext *context, Text *key, Datum value)
{
    DatumEntry *earlier = find_entry(run, context, key);
    if (earlier != NULL) {
        earlier->value = value;
        return;
    }
    DatumEntry entry = {key, value};
    feel_reserve(run, sizeof entry);
    g_array_append_val(context->entries, entry);
    if (context->entries->len <= UNINDEXED_ENTRIES_MAX)
        return;
    if (context->index == NULL)
        context->index = feel_keep(run, text_table_new(NULL), (GDestroyNotify)g_hash_table_unref);
    for (guint i = g_hash_table_size(context->index); i < context->entries->len; i++)
        g_hash_table_insert(context->index, text_ref(g_array_index(context->entries, DatumEntry, i).key),
                            GUINT_TO_POINTER(i + 1));
}

static bool same(FeelRun *run, Datum a, Datum b)
{
    if (!feel_enter(run))
        return false;
    bool equal = datum_is(datum_equal(run, a, b), true);
    feel_leave(run);
    return equal;
}

static bool lists_equal(FeelRun *run, Datum a, Datum b)
{
    bool equal = a.list.count == b.list.count;
    for (guint i = 0; equal && i < a.list.count; i++)
        equal = same(run, datum_at(a, i), datum_at(b, i));
    return equal;
}

static bool contexts_equal(FeelRun *run, DatumContext *a, DatumContext *b)
{
    const GArray *entries = datum_entries(run, a);
    bool equal = entries->len == datum_entries(run, b)->len;
    for (guint i = 0; equal && i < entries->len; i++) {
        const DatumEntry *entry = &g_array_index(entries, DatumEntry, i);
        const Datum *other = datum_find(run, b, entry->key);
        equal = other != NULL && same(run, entry->value, *other);
    }
    return equal;
}

Datum datum_equal(FeelRun *run, Datum a, Datum b)
{
    if (a.kind == DATUM_NULL || b.kind == DATUM_NULL)
        return datum_boolean(a.kind == b.kind);
    if (a.kind != b.kind)
        return NO_DATUM;
    int order = 0;
    switch (a.kind) {
    case DATUM_BOOLEAN:
        return datum_boolean(a.truth == b.truth);
    case DATUM_LIST:
        return datum_boolean(lists_equal(run, a, b));
    case DATUM_CONTEXT:
        return datum_boolean(contexts_equal(run, a.context, b.context));
    case DATUM_OPAQUE:
        feel_spend(run, text_size(value_content(a.opaque)) / 32);
        return datum_boolean(value_equal(a.opaque, b.opaque));
    default:
        return datum_compare(run, a, b, &order) ? datum_boolean(order == 0) : NO_DATUM;
    }
}

bool datum_compare(FeelRun *run, Datum a, Datum b, int *order)
{
    if (a.kind != b.kind)
        return false;
    switch (a.kind) {
    case DATUM_NUMBER:
        *order = decimal_compare(a.number, b.number);
        return true;
    case DATUM_STRING:
        *order = text_compare(a.text, b.text);
        return feel_scan(run, a.text->size < b.text->size ? a.text : b.text);
    case DATUM_DATE:
    case DATUM_TIME:
    case DATUM_DATE_TIME:
        *order = COMPARE(temporal_instant(a.moment), temporal_instant(b.moment));
        return a.moment.zoned == b.moment.zoned;
    case DATUM_DAYS:
    case DATUM_MONTHS:
        *order = COMPARE(a.span, b.span);
        return true;
    default:
        return false;
    }
}

static guint hash_whole(int64_t number)
{
    return (guint)(((uint64_t)number * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

guint datum_hash(FeelRun *run, Datum datum)
{
    if (!feel_enter(run))
        return 0;
    guint hash = datum.kind;
    if (datum.kind == DATUM_BOOLEAN) {
        hash = datum.truth;
    } else if (datum.kind == DATUM_NUMBER) {
        Decimal reduced = decimal_reduce(datum.number);
        hash = hash_whole((int64_t)reduced.digits) + reduced.exponent;
    } else if (datum.kind == DATUM_STRING && feel_scan(run, datum.text)) {
        hash = g_str_hash(datum.text->data);
    } else if (temporal_is_moment(datum)) {
        hash = hash_whole(temporal_instant(datum.moment));
    } else if (temporal_is_duration(datum)) {
        hash = hash_whole(datum.span);
    } else if (datum.kind == DATUM_LIST) {
        for (guint i = 0; i < datum.list.count && run->error == NULL; i++)
            hash = hash_whole(hash + datum_hash(run, datum_at(datum, i)));
    } else if (datum.kind == DATUM_CONTEXT) {
        const GArray *entries = datum_entries(run, datum.context);
        for (guint i = 0; i < entries->len && run->error == NULL; i++) {
            const DatumEntry *entry = &g_array_index(entries, DatumEntry, i);
            hash += datum_hash(run, datum_text(entry->key)) ^ hash_whole(datum_hash(run, entry->value));
        }
    }
    feel_leave(run);
    return hash;
}

static void write_word(FeelRun *run, GString *out, const char *word)
{
    feel_append(run, out, word, strlen(word));
}

static void write_datum(FeelRun *run, GString *out, Datum datum)
{
    if (!feel_spend(run, 8) || !feel_enter(run))
        return;
    if (datum.kind == DATUM_NULL) {
        write_word(run, out, "null");
    } else if (datum.kind == DATUM_BOOLEAN) {
        write_word(run, out, datum.truth ? "true" : "false");
    } else if (datum.kind == DATUM_NUMBER) {
        write_word(run, out, decimal_format(datum.number).text);
    } else if (datum.kind == DATUM_STRING) {
        write_word(run, out, "\"");
        feel_append(run, out, datum.text->data, datum.text->size);
        write_word(run, out, "\"");
    } else if (temporal_is_moment(datum) || temporal_is_duration(datum)) {
        g_autofree char *text = temporal_format(datum);
        write_word(run, out, text);
    } else if (datum.kind == DATUM_LIST) {
        write_word(run, out, "[");
        for (guint i = 0; i < datum.list.count && run->error == NULL; i++) {
            write_word(run, out, i > 0 ? ", " : "");
            write_datum(run, out, datum_at(datum, i));
        }
        write_word(run, out, "]");
    } else if (datum.kind == DATUM_CONTEXT) {
        const GArray *entries = datum_entries(run, datum.context);
        write_word(run, out, "{");
        for (guint i = 0; i < entries->len && run->error == NULL; i++) {
            const DatumEntry *entry = &g_array_index(entries, DatumEntry, i);
            write_word(run, out, i > 0 ? ", " : "");
            feel_append(run, out, entry->key->data, entry->key->size);
            write_word(run, out, ":");
            write_datum(run, out, entry->value);
        }
        write_word(run, out, "}");
    } else {
        feel_fail(run, "string() cannot write a function, a range, or a Bytes, File or Xml value");
    }
    feel_leave(run);
}

Datum datum_to_string(FeelRun *run, Datum datum)
{
    if (datum.kind == DATUM_NULL || datum.kind == DATUM_STRING)
        return datum;
    GString *out = g_string_new(NULL);
    write_datum(run, out, datum);
    return datum_built(run, out);
}
