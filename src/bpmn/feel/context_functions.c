#include "bpmn/feel/functions.h"

static Datum entry_of(FeelRun *run, Datum context, Datum key)
{
    bool fits = context.kind == DATUM_CONTEXT && key.kind == DATUM_STRING;
    const Datum *found = fits ? datum_find(run, context.context, key.text) : NULL;
    return found == NULL ? NO_DATUM : *found;
}

static Datum word(FeelRun *run, bool is_key)
{
    return is_key ? datum_string(run, "key", 3) : datum_string(run, "value", 5);
}

static void put_entries(FeelRun *run, Datum into, Datum from)
{
    const GArray *entries = datum_entries(run, from.context);
    for (guint i = 0; i < entries->len && feel_spend(run, 2); i++) {
        const DatumEntry *entry = &g_array_index(entries, DatumEntry, i);
        datum_put(run, into.context, entry->key, entry->value);
    }
}

/* A list of keys, from one key or a list. */
static Datum keys_of(FeelRun *run, Datum keys)
{
    if (keys.kind == DATUM_LIST)
        return keys;
    Datum list = datum_list(run);
    datum_add(run, &list, keys);
    return list;
}

static Datum get_value(const FeelCall *call)
{
    Datum keys = keys_of(call->run, call->arguments[1]);
    Datum value = keys.list.count > 0 ? call->arguments[0] : NO_DATUM;
    for (guint i = 0; i < keys.list.count && feel_spend(call->run, 1); i++)
        value = entry_of(call->run, value, datum_at(keys, i));
    return value;
}

static Datum get_entries(const FeelCall *call)
{
    FeelRun *run = call->run;
    const GArray *entries = datum_entries(run, call->arguments[0].context);
    Datum list = datum_list(run);
    Datum key = word(run, true);
    Datum value = word(run, false);
    for (guint i = 0; i < entries->len && feel_spend(run, 4); i++) {
        const DatumEntry *entry = &g_array_index(entries, DatumEntry, i);
        Datum pair = datum_context(run);
        datum_put(run, pair.context, key.text, datum_text(entry->key));
        datum_put(run, pair.context, value.text, entry->value);
        datum_add(run, &list, pair);
    }
    return list;
}

static Datum from_entries(const FeelCall *call)
{
    FeelRun *run = call->run;
    Datum context = datum_context(run);
    Datum key_word = word(run, true);
    Datum value_word = word(run, false);
    for (guint i = 0; i < call->arguments[0].list.count && feel_spend(run, 4); i++) {
        Datum pair = datum_at(call->arguments[0], i);
        Datum key = entry_of(run, pair, key_word);
        if (key.kind != DATUM_STRING)
            return NO_DATUM;
        datum_put(run, context.context, key.text, entry_of(run, pair, value_word));
    }
    return context;
}

static Datum put(const FeelCall *call)
{
    FeelRun *run = call->run;
    Datum keys = keys_of(run, call->arguments[1]);
    Datum result = keys.list.count > 0 ? datum_context(run) : NO_DATUM;
    Datum original = call->arguments[0];
    Datum copy = result;
    for (guint i = 0; i < keys.list.count && feel_spend(run, 4); i++) {
        Datum key = datum_at(keys, i);
        if (key.kind != DATUM_STRING)
            return NO_DATUM;
        if (original.kind == DATUM_CONTEXT)
            put_entries(run, copy, original);
        Datum inner = i + 1 < keys.list.count ? datum_context(run) : call->arguments[2];
        datum_put(run, copy.context, key.text, inner);
        original = entry_of(run, original, key);
        copy = inner;
    }
    return result;
}

static Datum merge(const FeelCall *call)
{
    Datum merged = datum_context(call->run);
    for (guint i = 0; i < call->arguments[0].list.count && feel_spend(call->run, 1); i++) {
        Datum context = datum_at(call->arguments[0], i);
        if (context.kind != DATUM_CONTEXT)
            return NO_DATUM;
        put_entries(call->run, merged, context);
    }
    return merged;
}

const FeelFunction FEEL_CONTEXT_FUNCTIONS[] = {
    {"get value", "context, key", "cs", get_value, 0},
    {"get value", "m, key", "cs", get_value, 0},
    {"get value", "context, keys", "cl", get_value, 0},
    {"get entries", "context", "c", get_entries, 0},
    {"get entries", "m", "c", get_entries, 0},
    {"context", "entries", "l", from_entries, 0},
    {"context put", "context, key, value", "csa", put, 0},
    {"context put", "context, keys, value", "cla", put, 0},
    {"put", "context, key, value", "csa", put, 0},
    {"context merge", "contexts", "L", merge, 0},
    {"put all", "contexts", "L", merge, 0},
    {0},
};
