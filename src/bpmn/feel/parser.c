/* Operators, conditions, loops and unary tests, by recursive descent. */
#include "bpmn/feel/parser.h"

#include "base/limits.h"

typedef struct {
    const char *symbol;
    FeelOperator operation;
} Spelling;

static const Spelling COMPARISONS[] = {{"=", FEEL_EQUAL},
                                       {"!=", FEEL_UNEQUAL},
                                       {"<", FEEL_LESS},
                                       {"<=", FEEL_AT_MOST},
                                       {">", FEEL_GREATER},
                                       {">=", FEEL_AT_LEAST},
                                       {0}};
/* From the loosest to the tightest. */
static const Spelling ARITHMETIC[][3] = {
    {{"+", FEEL_ADD}, {"-", FEEL_SUBTRACT}},
    {{"*", FEEL_MULTIPLY}, {"/", FEEL_DIVIDE}},
    {{"**", FEEL_POWER}},
};

static void syntax_free(void *data)
{
    Syntax *node = data;
    text_unref(node->name);
    g_free(node->children);
    g_free(node);
}

Syntax *syntax_new(FeelParser *parser, SyntaxKind kind)
{
    Syntax *node = g_new0(Syntax, 1);
    node->kind = kind;
    g_ptr_array_add(parser->nodes, node);
    return node;
}

static void refuse_nesting(FeelParser *parser)
{
    feel_refuse(&parser->lexer, feel_peek(&parser->lexer, 0)->text, "this is nested more than %d deep", FEEL_DEPTH_MAX);
}

Syntax *syntax_add_test(FeelParser *parser, Syntax *node, Syntax *child)
{
    if ((node->count & (node->count - 1)) == 0)
        node->children = g_renew(Syntax *, node->children, MAX(1, 2 * node->count));
    node->children[node->count++] = child;
    node->height = MAX(node->height, child->height + 1);
    if (node->height > FEEL_DEPTH_MAX)
        refuse_nesting(parser);
    return node;
}

static Syntax *with_value(FeelParser *parser, Syntax *node)
{
    if (node->kind >= SYNTAX_COMPARISON)
        feel_refuse(&parser->lexer, feel_peek(&parser->lexer, 0)->text,
                    "a unary test stands where a value is needed (write '? > 1 and ? < 9' to join two)");
    return node;
}

Syntax *syntax_add(FeelParser *parser, Syntax *node, Syntax *child)
{
    node->uses_input |= child->uses_input;
    return syntax_add_test(parser, node, with_value(parser, child));
}

Syntax *syntax_named(FeelParser *parser, SyntaxKind kind, guint count)
{
    Syntax *node = syntax_new(parser, kind);
    node->name = feel_peek_words(&parser->lexer, count);
    parser->lexer.next += count;
    return node;
}

Syntax *feel_parse_name(FeelParser *parser, SyntaxKind kind)
{
    LexemeKind next = feel_peek(&parser->lexer, 0)->kind;
    if (next != LEXEME_WORD && next != LEXEME_QUOTED_NAME)
        feel_refuse_next(&parser->lexer, "a name");
    return syntax_named(parser, kind, 1);
}

/* NULL unless one of these is next. */
static Syntax *accept_operator(FeelParser *parser, const Spelling *spellings, SyntaxKind kind)
{
    for (; spellings->symbol != NULL; spellings++) {
        if (feel_accept(&parser->lexer, spellings->symbol)) {
            Syntax *node = syntax_new(parser, kind);
            node->operation = spellings->operation;
            return node;
        }
    }
    return NULL;
}

static Syntax *parse_if(FeelParser *parser)
{
    Syntax *node = syntax_add(parser, syntax_new(parser, SYNTAX_IF), feel_parse_expression(parser));
    feel_expect(&parser->lexer, "then");
    syntax_add(parser, node, feel_parse_expression(parser));
    feel_expect(&parser->lexer, "else");
    return syntax_add(parser, node, feel_parse_expression(parser));
}

static Syntax *parse_loop(FeelParser *parser, SyntaxKind kind)
{
    Syntax *node = syntax_new(parser, kind);
    parser->lexer.next++;
    do {
        Syntax *binding = feel_parse_name(parser, SYNTAX_BINDING);
        feel_expect(&parser->lexer, "in");
        syntax_add(parser, binding, feel_parse_expression(parser));
        if (feel_accept(&parser->lexer, ".."))
            syntax_add(parser, binding, feel_parse_expression(parser));
        syntax_add(parser, node, binding);
    } while (feel_accept(&parser->lexer, ","));
    feel_expect(&parser->lexer, kind == SYNTAX_FOR ? "return" : "satisfies");
    return syntax_add(parser, node, feel_parse_expression(parser));
}

static Syntax *parse_signed(FeelParser *parser);

static Syntax *parse_negation(FeelParser *parser)
{
    Syntax *operand = parse_signed(parser);
    if (operand->kind != SYNTAX_CONSTANT)
        return syntax_add(parser, syntax_new(parser, SYNTAX_NEGATION), operand);
    operand->constant = feel_negate(operand->constant);
    return operand;
}

static Syntax *parse_operand(FeelParser *parser)
{
    FeelLexer *lexer = &parser->lexer;
    if (feel_accept(lexer, "-"))
        return parse_negation(parser);
    if (feel_accept(lexer, "if"))
        return parse_if(parser);
    if (lexeme_is(feel_peek(lexer, 2), "in")) {
        if (lexeme_is(feel_peek(lexer, 0), "for"))
            return parse_loop(parser, SYNTAX_FOR);
        if (lexeme_is(feel_peek(lexer, 0), "some"))
            return parse_loop(parser, SYNTAX_SOME);
        if (lexeme_is(feel_peek(lexer, 0), "every"))
            return parse_loop(parser, SYNTAX_EVERY);
    }
    return feel_parse_term(parser);
}

/* All recursion passes through here. */
static Syntax *parse_signed(FeelParser *parser)
{
    if (++parser->depth > FEEL_DEPTH_MAX)
        refuse_nesting(parser);
    Syntax *node = parse_operand(parser);
    parser->depth--;
    return node;
}

static Syntax *parse_arithmetic(FeelParser *parser, size_t level)
{
    if (level == G_N_ELEMENTS(ARITHMETIC))
        return parse_signed(parser);
    Syntax *left = parse_arithmetic(parser, level + 1);
    for (Syntax *node = NULL; (node = accept_operator(parser, ARITHMETIC[level], SYNTAX_OPERATION)) != NULL;) {
        syntax_add(parser, node, left);
        left = syntax_add(parser, node, parse_arithmetic(parser, level + 1));
    }
    return left;
}

Syntax *feel_parse_sum(FeelParser *parser)
{
    Syntax *comparison = accept_operator(parser, COMPARISONS, SYNTAX_COMPARISON);
    Syntax *sum = parse_arithmetic(parser, 0);
    return comparison == NULL ? sum : syntax_add(parser, comparison, sum);
}

static unsigned parse_type(FeelLexer *lexer)
{
    /* Longer names come first. */
    static const struct {
        const char *name;
        guint words;
        unsigned kinds;
    } TYPES[] = {
        {"years and months duration", 4, 1U << DATUM_MONTHS},
        {"days and time duration", 4, 1U << DATUM_DAYS},
        {"date and time", 3, 1U << DATUM_DATE_TIME},
        {"date", 1, 1U << DATUM_DATE},
        {"time", 1, 1U << DATUM_TIME},
        {"boolean", 1, 1U << DATUM_BOOLEAN},
        {"number", 1, 1U << DATUM_NUMBER},
        {"string", 1, 1U << DATUM_STRING},
        {"list", 1, 1U << DATUM_LIST},
        {"context", 1, 1U << DATUM_CONTEXT},
        {"function", 1, 1U << DATUM_FUNCTION},
        {"Any", 1, ~(1U << DATUM_NULL)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(TYPES); i++) {
        g_autoptr(Text) name = feel_peek_words(lexer, TYPES[i].words);
        if (text_is(name, TYPES[i].name)) {
            lexer->next += TYPES[i].words;
            return TYPES[i].kinds;
        }
    }
    feel_refuse_next(lexer, "a type");
    return 0;
}

static Syntax *parse_between(FeelParser *parser)
{
    Syntax *range = syntax_add(parser, syntax_new(parser, SYNTAX_RANGE), feel_parse_sum(parser));
    range->has_start = range->has_end = true;
    feel_expect(&parser->lexer, "and");
    return syntax_add(parser, range, feel_parse_sum(parser));
}

static Syntax *parse_comparison(FeelParser *parser)
{
    FeelLexer *lexer = &parser->lexer;
    Syntax *left = feel_parse_sum(parser);
    if (lexeme_is(feel_peek(lexer, 1), "of") && feel_accept(lexer, "instance")) {
        lexer->next++;
        left = syntax_add(parser, syntax_new(parser, SYNTAX_INSTANCE_OF), left);
        left->kinds = parse_type(lexer);
    }
    Syntax *node = accept_operator(parser, COMPARISONS, SYNTAX_OPERATION);
    if (node != NULL) {
        syntax_add(parser, node, left);
        if (lexeme_is(feel_peek(lexer, 0), "="))
            feel_refuse_next(lexer, "a value (FEEL compares with one '=')");
        return syntax_add(parser, node, feel_parse_sum(parser));
    }
    bool is_between = feel_accept(lexer, "between");
    if (!is_between && !feel_accept(lexer, "in"))
        return left;
    node = syntax_add(parser, syntax_new(parser, SYNTAX_IN), left);
    if (is_between)
        return syntax_add(parser, node, parse_between(parser));
    parser->open_tests++;
    syntax_add_test(parser, node, feel_parse_sum(parser));
    parser->open_tests--;
    return node;
}

static Syntax *parse_logic(FeelParser *parser, SyntaxKind kind)
{
    Syntax *node = NULL;
    for (;;) {
        Syntax *operand = kind == SYNTAX_OR ? parse_logic(parser, SYNTAX_AND) : parse_comparison(parser);
        bool goes_on = feel_accept(&parser->lexer, kind == SYNTAX_OR ? "or" : "and");
        if (node == NULL && !goes_on)
            return operand;
        node = syntax_add(parser, node != NULL ? node : syntax_new(parser, kind), operand);
        if (!goes_on)
            return node;
    }
}

Syntax *feel_parse_expression(FeelParser *parser)
{
    return parse_logic(parser, SYNTAX_OR);
}

static Syntax *parse_test_list(FeelParser *parser, SyntaxKind kind)
{
    Syntax *node = syntax_new(parser, kind);
    do
        syntax_add_test(parser, node, feel_parse_expression(parser));
    while (feel_accept(&parser->lexer, ","));
    return node;
}

static Syntax *parse_tests(FeelParser *parser)
{
    FeelLexer *lexer = &parser->lexer;
    parser->open_tests++;
    if (feel_peek(lexer, 1)->kind == LEXEME_END && feel_accept(lexer, "-"))
        return syntax_new(parser, SYNTAX_ANY_OF);
    if (feel_accept(lexer, "not") && feel_accept(lexer, "(")) {
        Syntax *node = parse_test_list(parser, SYNTAX_NONE_OF);
        feel_expect(lexer, ")");
        if (feel_peek(lexer, 0)->kind == LEXEME_END)
            return node;
    }
    /* If more follows a not(...), that was the function. */
    lexer->next = 0;
    return parse_test_list(parser, SYNTAX_ANY_OF);
}

static Feel *compile(const char *source, bool is_tests, GError **error)
{
    g_autoptr(Feel) feel = g_new0(Feel, 1);
    FeelParser parser = {.nodes = feel->nodes = g_ptr_array_new_with_free_func(syntax_free)};
    feel_lex(&parser.lexer, source);
    feel->root = is_tests ? parse_tests(&parser) : with_value(&parser, feel_parse_expression(&parser));
    if (feel_peek(&parser.lexer, 0)->kind != LEXEME_END)
        feel_refuse_next(&parser.lexer, "an operator or the end");
    g_array_unref(parser.lexer.lexemes);
    g_clear_pointer(&parser.functions, g_hash_table_unref);
    if (parser.lexer.error == NULL)
        return g_steal_pointer(&feel);
    g_propagate_error(error, parser.lexer.error);
    return NULL;
}

Feel *feel_compile(const char *source, GError **error)
{
    return compile(source, false, error);
}

Feel *feel_compile_tests(const char *source, GError **error)
{
    return compile(source, true, error);
}

void feel_free(Feel *feel)
{
    if (feel == NULL)
        return;
    g_ptr_array_unref(feel->nodes);
    g_free(feel);
}
