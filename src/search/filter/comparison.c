/* Reads one test: a field, an operator, and operands that the field could have. */
#include "base/spelling.h"
#include "bpmn/value/json.h"
#include "core/record.h"
#include "search/filter/scanner.h"

static const char *const TYPE_NAMES[] = {[SCALAR_NUMBER] = "a number",
                                         [SCALAR_TIME] = "a time, such as 2027-03-01T12:00:00Z or now - 2h",
                                         [SCALAR_STRING] = "text in quotes"};

static bool refuse_operator(Scanner *scanner)
{
    static const char *const SLIPS[][2] = {{"==", "="},      {"<>", "!="}, {"=>", ">="}, {"=<", "<="}, {":", "="},
                                           {"~", "matches"}, {"≠", "!="},  {"≥", ">="},  {"≤", "<="}};
    for (size_t i = 0; i < G_N_ELEMENTS(SLIPS); i++) {
        const char *start = scanner->at;
        if (scanner_take(scanner, SLIPS[i][0]))
            return scanner_fail(scanner, scanner_since(scanner, start), "write %s in place of %s", SLIPS[i][1],
                                SLIPS[i][0]);
    }
    static const char *const WORDS[][2] = {{"is", "exists, not exists or ="},
                                           {"like", "matches or starts with"},
                                           {"contains", "matches, or = for an element of a list,"},
                                           {"between", ">= and <="}};
    Fragment next = scanner_next(scanner);
    for (size_t i = 0; i < G_N_ELEMENTS(WORDS); i++) {
        if (scanner_take_keyword(scanner, WORDS[i][0]))
            return scanner_fail(scanner, next, "write %s in place of %s", WORDS[i][1], WORDS[i][0]);
    }
    return true;
}

static bool scan_operator(Scanner *scanner, Condition *test)
{
    static const struct {
        const char *name;
        Operator test;
    } SYMBOLS[] = {{"<=", OPERATOR_AT_MOST}, {">=", OPERATOR_AT_LEAST}, {"<", OPERATOR_BELOW},
                   {">", OPERATOR_ABOVE},    {"=", OPERATOR_IS},        {"!=", OPERATOR_IS}},
      KEYWORDS[] = {
          {"in", OPERATOR_IN}, {"matches", OPERATOR_WORDS}, {"exists", OPERATOR_EXISTS}, {"starts", OPERATOR_PREFIX}};
    if (!refuse_operator(scanner))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(SYMBOLS); i++) {
        if (scanner_take(scanner, SYMBOLS[i].name)) {
            test->test = SYMBOLS[i].test;
            test->is_negated = SYMBOLS[i].name[0] == '!';
            return true;
        }
    }
    test->is_negated = scanner_take_keyword(scanner, "not");
    for (size_t i = 0; i < G_N_ELEMENTS(KEYWORDS); i++) {
        if (scanner_take_keyword(scanner, KEYWORDS[i].name)) {
            test->test = KEYWORDS[i].test;
            return test->test != OPERATOR_PREFIX || scanner_take_keyword(scanner, "with") ||
                   scanner_expected(scanner, "\"with\"");
        }
    }
    return scanner_expected(scanner, test->is_negated ? "in, starts with, matches or exists"
                                                      : "=, !=, <, <=, >, >=, in, starts with, matches or exists");
}

static bool is_equality(const Condition *test)
{
    return test->test == OPERATOR_IS || test->test == OPERATOR_IN;
}

static bool check_choice(Scanner *scanner, const Field *field, const Text *given, Fragment place)
{
    const char *const *names = field->kind == FIELD_STATE      ? STATE_NAMES
                               : field->kind == FIELD_KIND     ? INSTANCE_KINDS
                               : field->kind == FIELD_INCIDENT ? INCIDENT_KINDS
                                                               : NULL;
    if (names == NULL || (strlen(given->data) == given->size && g_strv_contains(names, given->data)))
        return true;
    const char *nearest = nearest_name(fragment_of(given), names);
    g_autofree char *all = g_strjoinv(", ", (char **)names);
    return nearest != NULL ? scanner_fail(scanner, place, "%s is never %.*s. Did you mean \"%s\"?", field->name->data,
                                          SHOWN_PART(place), nearest)
                           : scanner_fail(scanner, place, "%s is never %.*s. It is one of %s", field->name->data,
                                          SHOWN_PART(place), all);
}

/* A quoted time, and a key or a version in bare digits, can only mean one thing. Takes `given`. */
static Value *convert(const Condition *test, ScalarType wanted, Value *given, Fragment place)
{
    int64_t time;
    Value *converted = NULL;
    if (wanted == SCALAR_TIME && scalar_type(given) == SCALAR_STRING &&
        parse_time(fragment_of(value_content(given)), &time))
        converted = value_whole(VALUE_DATE, time);
    if (wanted == SCALAR_STRING && is_equality(test) && strspn(place.text, G_CSET_DIGITS) == place.size)
        converted = scalar_string(place.text, place.size);
    if (converted == NULL)
        return given;
    value_unref(given);
    return converted;
}

static bool check_operand(Scanner *scanner, const Condition *test, ScalarType wanted, const Value *operand,
                          Fragment place)
{
    const char *name = test->field.name->data;
    ScalarType type = scalar_type(operand);
    if (type == SCALAR_NULL && wanted != SCALAR_ANY && is_equality(test))
        return scanner_fail(scanner, place, "%s is never null. Write \"%s exists\" or \"not %s exists\"", name, name,
                            name);
    if (wanted != SCALAR_ANY && type != wanted)
        return scanner_fail(scanner, place, "expected %s, but found %.*s", TYPE_NAMES[wanted], SHOWN_PART(place));
    if (!is_equality(test))
        return type > SCALAR_BOOLEAN || scanner_fail(scanner, place, "only numbers, times and text have an order");
    return type != SCALAR_STRING || check_choice(scanner, &test->field, value_content(operand), place);
}

static Value *scan_operand(Scanner *scanner, const Condition *test)
{
    scanner_peek(scanner);
    const char *start = scanner->at;
    ScalarType wanted = test->test >= OPERATOR_PREFIX ? SCALAR_STRING : field_type(&test->field);
    /* Quotes would not help a word such as "today". Only now and null begin with an n. */
    if (wanted == SCALAR_TIME && g_ascii_isalpha(*start) && g_ascii_tolower(*start) != 'n') {
        scanner_expected(scanner, TYPE_NAMES[wanted]);
        return NULL;
    }
    g_autoptr(Value) operand = scan_literal(scanner);
    if (operand == NULL)
        return NULL;
    Fragment place = scanner_since(scanner, start);
    operand = convert(test, wanted, operand, place);
    return check_operand(scanner, test, wanted, operand, place) ? g_steal_pointer(&operand) : NULL;
}

static bool scan_choices(Scanner *scanner, Condition *test)
{
    if (!scanner_take(scanner, "("))
        return scanner_expected(scanner, "a list in round brackets, such as (\"a\", \"b\")");
    if (scanner_peek(scanner) == ')')
        return scanner_fail(scanner, scanner_next(scanner), "a list needs at least one value");
    test->choices = value_array_new();
    do {
        if (test->choices->len == FILTER_CHOICES_MAX)
            return scanner_fail(scanner, scanner_next(scanner), "a list may have at most %d values",
                                FILTER_CHOICES_MAX);
        Value *choice = scan_operand(scanner, test);
        if (choice == NULL)
            return false;
        g_ptr_array_add(test->choices, choice);
    } while (scanner_take(scanner, ","));
    test_set_members(test, test->choices);
    return scanner_take(scanner, ")") || scanner_expected(scanner, "a comma or a closing bracket");
}

static bool add_word(void *context, const char *word, size_t size)
{
    GPtrArray *words = context;
    for (guint i = 0; i < words->len; i++)
        if (text_is(value_content(words->pdata[i]), word))
            return true;
    g_ptr_array_add(words, scalar_string(word, size));
    return true;
}

static bool scan_words(Scanner *scanner, Condition *test)
{
    scanner_peek(scanner);
    const char *start = scanner->at;
    g_autoptr(Value) phrase = scan_operand(scanner, test);
    if (phrase == NULL)
        return false;
    test->choices = value_array_new();
    visit_words(value_content(phrase), add_word, test->choices);
    return test->choices->len > 0 ||
           scanner_fail(scanner, scanner_since(scanner, start), "there is no word here. Words are letters and digits");
}

static bool scan_field_test(Scanner *scanner, Condition *test)
{
    if (!scan_field(scanner, &test->field))
        return false;
    scanner_peek(scanner);
    const char *start = scanner->at;
    if (!scan_operator(scanner, test))
        return false;
    Fragment place = scanner_since(scanner, start);
    ScalarType type = field_type(&test->field);
    if (test->field.kind == FIELD_TEXT && test->test != OPERATOR_WORDS)
        return scanner_fail(scanner, place, "text can only be tested with matches");
    if (test->test >= OPERATOR_PREFIX && type != SCALAR_STRING && type != SCALAR_ANY)
        return scanner_fail(scanner, place, "%s is not text", test->field.name->data);
    if (test->test == OPERATOR_IN)
        return scan_choices(scanner, test);
    if (test->test == OPERATOR_WORDS)
        return scan_words(scanner, test);
    return test->test == OPERATOR_EXISTS || (test->operand = scan_operand(scanner, test)) != NULL;
}

Condition *scan_comparison(Scanner *scanner)
{
    g_autoptr(Condition) test = g_new0(Condition, 1);
    bool is_phrase = scanner_peek(scanner) == '"' || scanner_peek(scanner) == '\'';
    if (is_phrase)
        *test = (Condition){.test = OPERATOR_WORDS, .field = field_of(FIELD_TEXT)};
    if (!(is_phrase ? scan_words(scanner, test) : scan_field_test(scanner, test)))
        return NULL;
    test->traits = FIELD_BIT(test->field.kind);
    return g_steal_pointer(&test);
}
