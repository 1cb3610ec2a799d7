#include "bpmn/feel/functions.h"

bool feel_list_contains(FeelRun *run, Datum list, Datum item)
{
    for (guint i = 0; i < list.list.count && feel_spend(run, 1); i++)
        if (datum_is(datum_equal(run, datum_at(list, i), item), true))
            return true;
    return false;
}

/* Adds those of the places `start` to before `end` that there are. */
static Datum with_items(FeelRun *run, Datum list, Datum from, int64_t start, int64_t end)
{
    for (int64_t i = start; i < MIN(end, from.list.count) && feel_spend(run, 1); i++)
        datum_add(run, &list, datum_at(from, i));
    return list;
}

static Datum slice(FeelRun *run, Datum from, int64_t start, int64_t end)
{
    return with_items(run, datum_list(run), from, start, end);
}

static Datum contains(const FeelCall *call)
{
    return datum_boolean(feel_list_contains(call->run, call->arguments[0], call->arguments[1]));
}

static Datum count(const FeelCall *call)
{
    return datum_whole(call->arguments[0].list.count);
}

static Datum is_empty(const FeelCall *call)
{
    return datum_boolean(call->arguments[0].list.count == 0);
}

/* The variant is the sign of the order that wins. */
static Datum extreme(const FeelCall *call)
{
    Datum list = call->arguments[0];
    Datum best = list.list.count > 0 ? datum_at(list, 0) : NO_DATUM;
    for (guint i = 0; i < list.list.count && feel_spend(call->run, 1); i++) {
        int order = 0;
        if (!datum_compare(call->run, datum_at(list, i), best, &order))
            return NO_DATUM;
        if (order != 0 && (order > 0) == (call->variant > 0))
            best = datum_at(list, i);
    }
    return best;
}

/* The variant is the truth that decides. */
static Datum join_all(const FeelCall *call)
{
    Datum result = datum_boolean(!call->variant);
    for (guint i = 0; i < call->arguments[0].list.count && feel_spend(call->run, 1); i++)
        result = datum_join(result, datum_at(call->arguments[0], i), call->variant);
    return result;
}

static Datum sublist(const FeelCall *call)
{
    int64_t start = 0;
    int64_t length = INT32_MAX;
    if (!feel_place(call->arguments[1], call->arguments[0].list.count, &start) ||
        (call->count > 2 && !datum_to_int(call->arguments[2], &length)))
        return NO_DATUM;
    return slice(call->run, call->arguments[0], start, start + length);
}

static Datum append(const FeelCall *call)
{
    Datum list = slice(call->run, call->arguments[0], 0, INT64_MAX);
    for (guint i = 1; i < call->count; i++)
        datum_add(call->run, &list, call->arguments[i]);
    return list;
}

static Datum concatenate(const FeelCall *call)
{
    Datum list = datum_list(call->run);
    for (guint i = 0; i < call->arguments[0].list.count && feel_spend(call->run, 1); i++) {
        Datum part = datum_at(call->arguments[0], i);
        if (part.kind == DATUM_LIST)
            list = with_items(call->run, list, part, 0, INT64_MAX);
        else
            datum_add(call->run, &list, part);
    }
    return list;
}

/* Inserts the third argument if there is one. The variant is how many items go. */
static Datum splice(const FeelCall *call)
{
    Datum from = call->arguments[0];
    int64_t place = 0;
    if (!feel_place(call->arguments[1], from.list.count, &place))
        return NO_DATUM;
    Datum list = slice(call->run, from, 0, place);
    if (call->count > 2)
        datum_add(call->run, &list, call->arguments[2]);
    return with_items(call->run, list, from, place + call->variant, INT64_MAX);
}

static Datum reverse(const FeelCall *call)
{
    Datum list = datum_list(call->run);
    for (guint i = call->arguments[0].list.count; i > 0 && feel_spend(call->run, 1); i--)
        datum_add(call->run, &list, datum_at(call->arguments[0], i - 1));
    return list;
}

static Datum index_of(const FeelCall *call)
{
    Datum list = datum_list(call->run);
    for (guint i = 0; i < call->arguments[0].list.count && feel_spend(call->run, 1); i++)
        if (datum_is(datum_equal(call->run, datum_at(call->arguments[0], i), call->arguments[1]), true))
            datum_add(call->run, &list, datum_whole(i + 1));
    return list;
}

typedef struct {
    FeelRun *run;
    Datum item;
    guint times;
} Occurrence;

static guint hash_occurrence(const void *key)
{
    const Occurrence *occurrence = key;
    return datum_hash(occurrence->run, occurrence->item);
}

static gboolean same_occurrence(const void *a, const void *b)
{
    const Occurrence *first = a;
    const Occurrence *second = b;
    return feel_spend(first->run, 1) && datum_is(datum_equal(first->run, first->item, second->item), true);
}

/* Each item that is there at least `times`, once, in the order in which they first occur. */
static Datum occurring(FeelRun *run, Datum from, guint times)
{
    g_autofree Occurrence *occurrences = g_new(Occurrence, from.list.count);
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_occurrence, same_occurrence);
    guint distinct = 0;
    for (guint i = 0; i < from.list.count && feel_spend(run, 2); i++) {
        occurrences[distinct] = (Occurrence){run, datum_at(from, i), 1};
        Occurrence *earlier = g_hash_table_lookup(seen, &occurrences[distinct]);
        if (earlier != NULL)
            earlier->times++;
        else
            g_hash_table_add(seen, &occurrences[distinct++]);
    }
    Datum list = datum_list(run);
    for (guint i = 0; i < distinct; i++)
        if (occurrences[i].times >= times)
            datum_add(run, &list, occurrences[i].item);
    return list;
}

static Datum distinct(const FeelCall *call)
{
    return occurring(call->run, call->arguments[0], call->variant);
}

static Datum unite(const FeelCall *call)
{
    return occurring(call->run, concatenate(call), 1);
}

static void add_flat(FeelRun *run, Datum *list, Datum item)
{
    if (!feel_enter(run))
        return;
    if (item.kind != DATUM_LIST)
        datum_add(run, list, item);
    for (guint i = 0; item.kind == DATUM_LIST && i < item.list.count && run->error == NULL; i++)
        add_flat(run, list, datum_at(item, i));
    feel_leave(run);
}

static Datum flatten(const FeelCall *call)
{
    Datum list = datum_list(call->run);
    add_flat(call->run, &list, call->arguments[0]);
    return list;
}

static int by_precedence(const void *a, const void *b, void *data)
{
    const FeelCall *call = data;
    Datum swapped[] = {*(const Datum *)b, *(const Datum *)a};
    return feel_spend(call->run, 1) && datum_is(feel_call(call->run, call->arguments[1].closure, swapped, 2), true);
}

static Datum sort(const FeelCall *call)
{
    Datum list = slice(call->run, call->arguments[0], 0, INT64_MAX);
    g_array_sort_with_data(list.list.array, by_precedence, (void *)call);
    return list;
}

static Datum partition(const FeelCall *call)
{
    int64_t size = 0;
    if (!datum_to_int(call->arguments[1], &size) || size < 1)
        return NO_DATUM;
    Datum list = datum_list(call->run);
    for (int64_t start = 0; start < call->arguments[0].list.count && call->run->error == NULL; start += size)
        datum_add(call->run, &list, slice(call->run, call->arguments[0], start, start + size));
    return list;
}

const FeelFunction FEEL_LIST_FUNCTIONS[] = {
    {"list contains", "list, element", "la", contains, 0},
    {"count", "list", "l", count, 0},
    {"is empty", "list", "l", is_empty, 0},
    {"min", "list", "L", extreme, -1},
    {"max", "list", "L", extreme, 1},
    {"all", "list", "L", join_all, false},
    {"and", "list", "L", join_all, false},
    {"any", "list", "L", join_all, true},
    {"or", "list", "L", join_all, true},
    {"sublist", "list, start position, length", "ln|n", sublist, 0},
    {"sublist", "list, start, length", "ln|n", sublist, 0},
    {"append", "list, items", "la*", append, 0},
    {"concatenate", "lists", "L", concatenate, 0},
    {"insert before", "list, position, newItem", "lna", splice, 0},
    {"remove", "list, position", "ln", splice, 1},
    {"reverse", "list", "l", reverse, 0},
    {"index of", "list, match", "la", index_of, 0},
    {"union", "lists", "L", unite, 0},
    {"distinct values", "list", "l", distinct, 1},
    {"duplicate values", "list", "l", distinct, 2},
    {"flatten", "list", "l", flatten, 0},
    {"sort", "list, precedes", "lf", sort, 0},
    {"partition", "list, size", "ln", partition, 0},
    {0},
};
