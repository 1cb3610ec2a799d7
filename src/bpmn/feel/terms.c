/* Parses literals, names, calls, brackets, paths and filters. */
#include "bpmn/feel/parser.h"
#include "bpmn/feel/temporal.h"

#include <string.h>

/* The most words in the name of a built-in function or of a parameter. */
#define NAME_WORDS_MAX 4

static Syntax *constant_of(FeelParser *parser, Datum datum)
{
    Syntax *node = syntax_new(parser, SYNTAX_CONSTANT);
    node->constant = datum;
    return node;
}

static Syntax *parse_number(FeelParser *parser)
{
    const Lexeme *lexeme = feel_peek(&parser->lexer, 0);
    Decimal number = {0};
    if (!decimal_parse(lexeme->text, lexeme->size, &number))
        feel_refuse(&parser->lexer, lexeme->text, "this number is out of range");
    parser->lexer.next++;
    return constant_of(parser, datum_number(number));
}

static Syntax *parse_temporal(FeelParser *parser)
{
    const Lexeme *lexeme = feel_peek(&parser->lexer, 0);
    if (lexeme->kind != LEXEME_STRING)
        feel_refuse_next(&parser->lexer, "a string");
    Syntax *node = syntax_named(parser, SYNTAX_TEMPORAL, 1);
    /* Only the thread that evaluates may look up a zone, and only a zone needs a run. */
    if (strchr(node->name->data, '@') != NULL)
        return node;
    node->kind = SYNTAX_CONSTANT;
    node->constant = temporal_parse(NULL, node->name);
    if (node->constant.kind == DATUM_NULL)
        feel_refuse(&parser->lexer, lexeme->text, "this is not a date, a time or a duration");
    return node;
}

static void declare_function(FeelParser *parser, Text *name)
{
    if (parser->functions == NULL)
        parser->functions = text_table_new(NULL);
    g_hash_table_add(parser->functions, text_ref(name));
}

static bool is_declared(const FeelParser *parser, const Text *name)
{
    return parser->functions != NULL && g_hash_table_contains(parser->functions, name);
}

static Syntax *parse_function(FeelParser *parser)
{
    FeelLexer *lexer = &parser->lexer;
    Syntax *node = syntax_new(parser, SYNTAX_FUNCTION);
    feel_expect(lexer, "(");
    if (!feel_accept(lexer, ")")) {
        do {
            Syntax *parameter = feel_parse_name(parser, SYNTAX_NAME);
            if (feel_function_find(parameter->name->data) == NULL)
                declare_function(parser, parameter->name);
            syntax_add(parser, node, parameter);
        } while (feel_accept(lexer, ","));
        feel_expect(lexer, ")");
    }
    if (lexeme_is(feel_peek(lexer, 0), "external"))
        feel_refuse(lexer, feel_peek(lexer, 0)->text, "external functions cannot be run");
    return syntax_add(parser, node, feel_parse_expression(parser));
}

static bool is_part_of_key(const Lexeme *lexeme)
{
    return lexeme->kind == LEXEME_WORD || lexeme->kind == LEXEME_NUMBER ||
           (lexeme->kind == LEXEME_SYMBOL && strchr("+-*/.'", *lexeme->text) != NULL);
}

static Syntax *parse_context(FeelParser *parser)
{
    FeelLexer *lexer = &parser->lexer;
    Syntax *node = syntax_new(parser, SYNTAX_CONTEXT);
    if (feel_accept(lexer, "}"))
        return node;
    do {
        LexemeKind first = feel_peek(lexer, 0)->kind;
        if (first != LEXEME_WORD && first != LEXEME_STRING && first != LEXEME_QUOTED_NAME)
            feel_refuse_next(lexer, "a key");
        guint words = 1;
        while (first == LEXEME_WORD && is_part_of_key(feel_peek(lexer, words)))
            words++;
        Syntax *entry = syntax_named(parser, SYNTAX_BINDING, words);
        feel_expect(lexer, ":");
        if (lexeme_is(feel_peek(lexer, 0), "function"))
            declare_function(parser, entry->name);
        syntax_add(parser, node, syntax_add(parser, entry, feel_parse_expression(parser)));
    } while (feel_accept(lexer, ","));
    feel_expect(lexer, "}");
    return node;
}

/* From the "..". */
static Syntax *parse_range(FeelParser *parser, Syntax *start, bool has_start)
{
    FeelLexer *lexer = &parser->lexer;
    Syntax *node = syntax_add(parser, syntax_new(parser, SYNTAX_RANGE), start);
    feel_expect(lexer, "..");
    syntax_add(parser, node, feel_parse_sum(parser));
    node->has_start = has_start;
    node->has_end = feel_accept(lexer, "]");
    if (!node->has_end && !feel_accept(lexer, ")") && !feel_accept(lexer, "["))
        feel_refuse_next(lexer, "']', ')' or '['");
    return node;
}

/* A group, an interval or a list of tests. */
static Syntax *parse_parentheses(FeelParser *parser)
{
    FeelLexer *lexer = &parser->lexer;
    Syntax *node = feel_parse_expression(parser);
    if (lexeme_is(feel_peek(lexer, 0), ".."))
        return parse_range(parser, node, false);
    if (lexeme_is(feel_peek(lexer, 0), ","))
        node = syntax_add_test(parser, syntax_new(parser, SYNTAX_ANY_OF), node);
    while (feel_accept(lexer, ","))
        syntax_add_test(parser, node, feel_parse_expression(parser));
    feel_expect(lexer, ")");
    return node;
}

/* A list or an interval. */
static Syntax *parse_brackets(FeelParser *parser)
{
    FeelLexer *lexer = &parser->lexer;
    if (feel_accept(lexer, "]"))
        return syntax_new(parser, SYNTAX_LIST);
    Syntax *first = feel_parse_expression(parser);
    if (lexeme_is(feel_peek(lexer, 0), ".."))
        return parse_range(parser, first, true);
    Syntax *node = syntax_add(parser, syntax_new(parser, SYNTAX_LIST), first);
    while (feel_accept(lexer, ","))
        syntax_add(parser, node, feel_parse_expression(parser));
    feel_expect(lexer, "]");
    return node;
}

/* How many words are next, if `symbol` follows them. Otherwise 0. */
static guint count_words_before(const FeelLexer *lexer, const char *symbol)
{
    if (feel_peek(lexer, 0)->kind == LEXEME_QUOTED_NAME)
        return lexeme_is(feel_peek(lexer, 1), symbol);
    guint words = 0;
    while (words < NAME_WORDS_MAX && feel_peek(lexer, words)->kind == LEXEME_WORD)
        words++;
    return lexeme_is(feel_peek(lexer, words), symbol) ? words : 0;
}

/* From the "(". Gives whether they have names. */
static bool parse_arguments(FeelParser *parser, Syntax *call)
{
    FeelLexer *lexer = &parser->lexer;
    feel_expect(lexer, "(");
    if (feel_accept(lexer, ")"))
        return false;
    bool named = count_words_before(lexer, ":") > 0;
    do {
        Syntax *binding = NULL;
        if (named) {
            guint words = count_words_before(lexer, ":");
            if (words == 0)
                feel_refuse_next(lexer, "a parameter's name");
            binding = syntax_named(parser, SYNTAX_BINDING, words);
            feel_expect(lexer, ":");
        }
        Syntax *argument = feel_parse_expression(parser);
        syntax_add(parser, call, named ? syntax_add(parser, binding, argument) : argument);
    } while (feel_accept(lexer, ","));
    feel_expect(lexer, ")");
    return named;
}

/* Puts named arguments in their order, if they are this form's first parameters. */
static bool order_arguments(Syntax *call, const FeelFunction *form)
{
    g_auto(GStrv) parameters = g_strsplit(form->parameters, ", ", -1);
    if (call->count > g_strv_length(parameters))
        return false;
    g_autofree Syntax **ordered = g_new0(Syntax *, call->count);
    for (guint place = 0; place < call->count; place++) {
        for (guint i = 0; i < call->count; i++)
            if (text_is(call->children[i]->name, parameters[place]))
                ordered[place] = call->children[i]->children[0];
        if (ordered[place] == NULL)
            return false;
    }
    memcpy(call->children, ordered, call->count * sizeof *ordered);
    return true;
}

static Syntax *parse_built_in(FeelParser *parser, const FeelFunction *function, guint words)
{
    const char *at = feel_peek(&parser->lexer, 0)->text;
    Syntax *call = syntax_new(parser, SYNTAX_BUILT_IN);
    call->function = function;
    parser->lexer.next += words;
    bool named = parse_arguments(parser, call);
    for (const FeelFunction *form = function; form != NULL; form = feel_function_next_form(form))
        if (feel_function_takes(form, call->count) && (!named || order_arguments(call, form)))
            return call;
    g_autoptr(GString) forms = g_string_new(NULL);
    for (const FeelFunction *form = function; form != NULL; form = feel_function_next_form(form))
        g_string_append_printf(forms, "%s%s(%s)", form == function ? "" : " or ", form->name, form->parameters);
    feel_refuse(&parser->lexer, at, "these arguments do not fit %s", forms->str);
    return call;
}

/* From the "(". `at` is where the function's name is. */
static Syntax *parse_call(FeelParser *parser, Syntax *function, const char *at)
{
    if (!is_declared(parser, function->name))
        feel_refuse(&parser->lexer, at, "unknown function '%s'", function->name->data);
    Syntax *call = syntax_add(parser, syntax_new(parser, SYNTAX_CALL), function);
    parse_arguments(parser, call);
    return call;
}

static Syntax *parse_name_or_call(FeelParser *parser)
{
    FeelLexer *lexer = &parser->lexer;
    const Lexeme *first = feel_peek(lexer, 0);
    guint words = count_words_before(lexer, "(");
    if (words > 0) {
        g_autoptr(Text) name = feel_peek_words(lexer, words);
        const FeelFunction *function = is_declared(parser, name) ? NULL : feel_function_find(name->data);
        if (function != NULL)
            return parse_built_in(parser, function, words);
        bool is_one_name = true;
        for (guint i = 0; i < words; i++)
            is_one_name &= !lexeme_is_keyword(feel_peek(lexer, i));
        if (is_one_name)
            return parse_call(parser, syntax_named(parser, SYNTAX_NAME, words), first->text);
    }
    if (lexeme_is_keyword(first))
        feel_refuse_next(lexer, "a value");
    return syntax_named(parser, SYNTAX_NAME, 1);
}

static Syntax *parse_primary(FeelParser *parser)
{
    FeelLexer *lexer = &parser->lexer;
    const Lexeme *next = feel_peek(lexer, 0);
    if (next->kind == LEXEME_NUMBER)
        return parse_number(parser);
    if (next->kind == LEXEME_STRING) {
        Syntax *node = syntax_named(parser, SYNTAX_CONSTANT, 1);
        node->constant = datum_text(node->name);
        return node;
    }
    if (feel_accept(lexer, "true") || feel_accept(lexer, "false"))
        return constant_of(parser, datum_boolean(*next->text == 't'));
    if (feel_accept(lexer, "null"))
        return constant_of(parser, NO_DATUM);
    if (lexeme_is(feel_peek(lexer, 1), "(") && feel_accept(lexer, "function"))
        return parse_function(parser);
    if (next->kind == LEXEME_WORD || next->kind == LEXEME_QUOTED_NAME)
        return parse_name_or_call(parser);
    if (feel_accept(lexer, "("))
        return parse_parentheses(parser);
    if (feel_accept(lexer, "["))
        return parse_brackets(parser);
    if (feel_accept(lexer, "]"))
        return parse_range(parser, feel_parse_sum(parser), false);
    if (feel_accept(lexer, "{"))
        return parse_context(parser);
    if (feel_accept(lexer, "@"))
        return parse_temporal(parser);
    if (parser->open_tests > 0 && feel_accept(lexer, "?")) {
        Syntax *node = syntax_new(parser, SYNTAX_INPUT);
        node->uses_input = true;
        return node;
    }
    feel_refuse_next(lexer, lexeme_is(next, "'") ? "a value (strings are in double quotes)" : "a value");
    return constant_of(parser, NO_DATUM);
}

static Syntax *parse_path(FeelParser *parser, Syntax *from)
{
    FeelLexer *lexer = &parser->lexer;
    const Lexeme *first = feel_peek(lexer, 0);
    bool two_words = lexeme_is(first, "time") && lexeme_is(feel_peek(lexer, 1), "offset");
    Syntax *path = two_words ? syntax_named(parser, SYNTAX_PATH, 2) : feel_parse_name(parser, SYNTAX_PATH);
    syntax_add(parser, path, from);
    return lexeme_is(feel_peek(lexer, 0), "(") ? parse_call(parser, path, first->text) : path;
}

/* A "[" that no value follows is the end of an interval. */
static bool starts_filter(const FeelLexer *lexer)
{
    const Lexeme *after = feel_peek(lexer, 1);
    return lexeme_is(feel_peek(lexer, 0), "[") && after->kind != LEXEME_END && strchr(",)]}", *after->text) == NULL &&
           !lexeme_is_keyword(after);
}

Syntax *feel_parse_term(FeelParser *parser)
{
    FeelLexer *lexer = &parser->lexer;
    Syntax *node = parse_primary(parser);
    for (;;) {
        if (feel_accept(lexer, ".")) {
            node = parse_path(parser, node);
        } else if (starts_filter(lexer)) {
            lexer->next++;
            node = syntax_add(parser, syntax_new(parser, SYNTAX_FILTER), node);
            syntax_add(parser, node, feel_parse_expression(parser));
            feel_expect(lexer, "]");
        } else {
            return node;
        }
    }
}
