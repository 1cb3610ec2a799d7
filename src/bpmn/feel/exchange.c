#include "bpmn/feel/exchange.h"

#include "base/zone.h"
#include "bpmn/feel/temporal.h"

#include <math.h>

/* About what a Value takes. */
#define VALUE_BYTES 64
/* Each level of a document that is opened is a copy. */
#define OPENED_BYTES_PER_STEP 64

static void remember(FeelRun *run, Value *value, Datum datum)
{
    if (run->imports == NULL)
        run->imports = feel_keep(run, g_hash_table_new_full(NULL, NULL, (GDestroyNotify)value_unref, g_free),
                                 (GDestroyNotify)g_hash_table_unref);
    feel_reserve(run, 2 * sizeof datum);
    g_hash_table_insert(run->imports, value_ref(value), g_memdup2(&datum, sizeof datum));
}

static Datum import_structure(FeelRun *run, Value *value)
{
    if (!feel_spend(run, value_size(value) / OPENED_BYTES_PER_STEP))
        return NO_DATUM;
    const GPtrArray *items = value_items(value);
    if (items != NULL) {
        Datum list = datum_list(run);
        for (guint i = 0; i < items->len && run->error == NULL; i++)
            datum_add(run, &list, feel_import(run, items->pdata[i]));
        return list;
    }
    if (value_members(value) != NULL) {
        Datum context = datum_context(run);
        context.context->source = value;
        return context;
    }
    return (Datum){.kind = DATUM_OPAQUE, .opaque = value};
}

static Datum import_anew(FeelRun *run, Value *value)
{
    switch (value_type(value)) {
    case VALUE_DOUBLE:
        feel_spend(run, 10);
        return datum_real(value_as_double(value));
    case VALUE_STRING:
        return datum_text(value_content(value));
    case VALUE_DATE:
        return temporal_local(value_as_whole(value));
    default:
        return import_structure(run, value);
    }
}

Datum feel_import(FeelRun *run, Value *value)
{
    if (value_is_null(value))
        return NO_DATUM;
    ValueType type = value_type(value);
    if (type == VALUE_BOOLEAN)
        return datum_boolean(value_as_boolean(value));
    if (value_is_whole(value))
        return datum_whole(value_as_whole(value));
    const Datum *known = run->imports == NULL ? NULL : g_hash_table_lookup(run->imports, value);
    if (known != NULL)
        return *known;
    if (!feel_enter(run))
        return NO_DATUM;
    Datum datum = import_anew(run, value);
    remember(run, value, datum);
    feel_leave(run);
    return datum;
}

static Value *export_number(FeelRun *run, Decimal number)
{
    int64_t whole = 0;
    if (decimal_to_whole(number, &whole))
        return value_whole(VALUE_LONG, whole);
    feel_spend(run, 10);
    double real = decimal_to_double(number);
    if (isfinite(real))
        return value_double(real);
    feel_fail(run, "%s is too large for a Double", decimal_format(number).text);
    return value_null();
}

static Value *export_temporal(FeelRun *run, Datum datum)
{
    g_autofree char *text = datum.kind == DATUM_DATE_TIME ? NULL : temporal_format(datum);
    Value *value = text != NULL ? value_string(text) : value_whole(VALUE_DATE, temporal_to_date(datum.moment));
    remember(run, value, datum);
    return value;
}

static Value *export_context(FeelRun *run, DatumContext *context)
{
    if (context->source != NULL && value_type(context->source) == VALUE_OBJECT) {
        feel_reserve(run, text_size(value_content(context->source)));
        return value_ref(context->source);
    }
    const GArray *entries = datum_entries(run, context);
    GArray *members = variables_new();
    for (guint i = 0; i < entries->len && run->error == NULL; i++) {
        const DatumEntry *entry = &g_array_index(entries, DatumEntry, i);
        feel_reserve(run, entry->key->size);
        variables_add(members, entry->key, feel_export(run, entry->value));
    }
    return value_map(members);
}

/* What is shared counts each time, because it will be written out each time. */
static Value *export_datum(FeelRun *run, Datum datum)
{
    switch (datum.kind) {
    case DATUM_NULL:
        return value_null();
    case DATUM_BOOLEAN:
        return value_boolean(datum.truth);
    case DATUM_NUMBER:
        return export_number(run, datum.number);
    case DATUM_STRING:
        feel_reserve(run, datum.text->size);
        return value_text(datum.text);
    case DATUM_LIST: {
        GPtrArray *items = value_array_new();
        for (guint i = 0; i < datum.list.count && run->error == NULL; i++)
            g_ptr_array_add(items, feel_export(run, datum_at(datum, i)));
        return value_list(items);
    }
    case DATUM_CONTEXT:
        return export_context(run, datum.context);
    case DATUM_OPAQUE:
        feel_reserve(run, text_size(value_content(datum.opaque)));
        return value_ref(datum.opaque);
    case DATUM_RANGE:
    case DATUM_FUNCTION:
        feel_fail(run, "a %s cannot be part of a result", datum.kind == DATUM_RANGE ? "range" : "function");
        return value_null();
    default:
        return export_temporal(run, datum);
    }
}

Value *feel_export(FeelRun *run, Datum datum)
{
    if (!feel_reserve(run, VALUE_BYTES) || !feel_enter(run))
        return value_null();
    Value *value = export_datum(run, datum);
    feel_leave(run);
    return value;
}
