#include "core/seats.h"

static int compare_seats(gconstpointer left, gconstpointer right, G_GNUC_UNUSED gpointer unused)
{
    const Token *a = left;
    const Token *b = right;
    if (a->parent != b->parent)
        return COMPARE(a->parent, b->parent);
    int order = text_compare(token_seat(a), token_seat(b));
    return order != 0 ? order : COMPARE(a->number, b->number);
}

static bool has_seat(const Record *record, const Token *token)
{
    return record->tokens.seats != NULL && token->kind != TOKEN_COMPENSABLE;
}

void seats_take(Record *record, Token *token)
{
    if (has_seat(record, token))
        g_sequence_insert_sorted(record->tokens.seats, token, compare_seats, NULL);
}

void seats_leave(Record *record, Token *token)
{
    if (has_seat(record, token))
        g_sequence_remove(g_sequence_lookup(record->tokens.seats, token, compare_seats, NULL));
}

static GSequenceIter *seat_after(Record *record, int64_t parent, const Text *element, int64_t number)
{
    if (record->tokens.seats == NULL) {
        record->tokens.seats = g_sequence_new(NULL);
        FOR_EACH_NODE (node, record->tokens.all)
            seats_take(record, g_tree_node_value(node));
    }
    Token key = {.number = number, .parent = parent, .visit = 1, .element = (Text *)element};
    return g_sequence_search(record->tokens.seats, &key, compare_seats, NULL);
}

size_t seats_count(Record *record, int64_t parent, const Text *element)
{
    int first = g_sequence_iter_get_position(seat_after(record, parent, element, 0));
    return (size_t)(g_sequence_iter_get_position(seat_after(record, parent, element, INT64_MAX)) - first);
}

const Token *seats_next(Record *record, int64_t parent, const Text *element, int64_t after)
{
    GSequenceIter *seat = seat_after(record, parent, element, after);
    const Token *token = g_sequence_iter_is_end(seat) ? NULL : g_sequence_get(seat);
    return token != NULL && token->parent == parent ? token : NULL;
}
