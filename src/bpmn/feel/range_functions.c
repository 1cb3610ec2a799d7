/* How two ranges lie to each other. A point counts as the range that holds only itself. */
#include "bpmn/feel/functions.h"

typedef enum {
    BEFORE,
    MEETS,
    OVERLAPS,
    OVERLAPS_BEFORE,
    FINISHES,
    INCLUDES,
    STARTS,
    COINCIDES,
    /* Added to one of the others: with the arguments swapped. */
    CONVERSE = 16,
} Relation;

/* An end that is left out lies just inside its value. */
typedef struct {
    Datum value;
    int nudge;
} Edge;

static Edge start_of(Datum datum)
{
    return datum.kind == DATUM_RANGE ? (Edge){datum.range->start, !datum.range->has_start} : (Edge){datum, 0};
}

static Edge end_of(Datum datum)
{
    return datum.kind == DATUM_RANGE ? (Edge){datum.range->end, -!datum.range->has_end} : (Edge){datum, 0};
}

static bool compare_edges(FeelRun *run, Edge a, Edge b, int *order)
{
    if (!datum_compare(run, a.value, b.value, order))
        return false;
    if (*order == 0)
        *order = a.nudge - b.nudge;
    return true;
}

static Datum relate(const FeelCall *call)
{
    bool swapped = (call->variant & CONVERSE) != 0;
    Datum a = call->arguments[swapped];
    Datum b = call->arguments[!swapped];
    int starts = 0;
    int ends = 0;
    int end_to_start = 0;
    int start_to_end = 0;
    if (!compare_edges(call->run, start_of(a), start_of(b), &starts) ||
        !compare_edges(call->run, end_of(a), end_of(b), &ends) ||
        !compare_edges(call->run, end_of(a), start_of(b), &end_to_start) ||
        !compare_edges(call->run, start_of(a), end_of(b), &start_to_end))
        return NO_DATUM;
    const bool holds[] = {
        [BEFORE] = end_to_start < 0,
        [MEETS] = end_to_start == 0,
        [OVERLAPS] = end_to_start >= 0 && start_to_end <= 0,
        [OVERLAPS_BEFORE] = starts < 0 && end_to_start >= 0 && ends <= 0,
        [FINISHES] = ends == 0 && starts >= 0,
        [INCLUDES] = starts <= 0 && ends >= 0,
        [STARTS] = starts == 0 && ends <= 0,
        [COINCIDES] = starts == 0 && ends == 0,
    };
    return datum_boolean(holds[call->variant & ~CONVERSE]);
}

const FeelFunction FEEL_RANGE_FUNCTIONS[] = {
    {"before", "a, b", "aa", relate, BEFORE},
    {"after", "a, b", "aa", relate, BEFORE + CONVERSE},
    {"meets", "range1, range2", "rr", relate, MEETS},
    {"met by", "range1, range2", "rr", relate, MEETS + CONVERSE},
    {"overlaps", "range1, range2", "rr", relate, OVERLAPS},
    {"overlaps before", "range1, range2", "rr", relate, OVERLAPS_BEFORE},
    {"overlaps after", "range1, range2", "rr", relate, OVERLAPS_BEFORE + CONVERSE},
    {"finishes", "point, range", "ar", relate, FINISHES},
    {"finished by", "range, point", "ra", relate, FINISHES + CONVERSE},
    {"includes", "range, point", "ra", relate, INCLUDES},
    {"during", "point, range", "ar", relate, INCLUDES + CONVERSE},
    {"starts", "point, range", "ar", relate, STARTS},
    {"started by", "range, point", "ra", relate, STARTS + CONVERSE},
    {"coincides", "a, b", "aa", relate, COINCIDES},
    {0},
};
