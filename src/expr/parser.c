/*
 * Parses an expression into postfix terms. An operator waits on a stack of our own until its
 * operands are complete, so no text can make the parser recurse.
 */
#include "expr/syntax.h"

#include "base/error.h"
#include "expr/functions.h"
#include "expr/types.h"

#include <string.h>

/* What an entry of the stack waits for. */
typedef enum awaited { OPERAND, GROUP_END, ARGUMENTS_END, COLON } awaited;

typedef struct pending {
    awaited awaits;
    kl_precedence precedence; /* NONE unless it awaits an operand. */
    int32_t decimal_comma;    /* In a call: the offset of a comma between digits, or 0. */
    kl_term term;
} pending;

typedef struct parser {
    kl_lexer lexer;
    kl_expression *expression;
    kl_formula *formula;
    kl_scope *scope;
    kl_buffer stack; /* Of pending. */
    int32_t nesting, local_count, result_count;
    int32_t array_count, scalar_count; /* Used so far; results and a filter count as arrays. */
} parser;

#define SYNTAX_FAULT(p, offset, ...) KL_SYNTAX_FAULT(&(p)->lexer.source, (offset), __VA_ARGS__)

static bool is_sound(const parser *p) { return p->lexer.source.status == KERNLET_OK; }

static void append(parser *p, kl_buffer *buffer, const void *item, size_t size)
{
    kl_buffer_append(buffer, item, size);
    if (buffer->failed)
        kl_fault_memory(&p->lexer.source);
}

static void emit(parser *p, kl_term term) { append(p, &p->formula->terms, &term, sizeof term); }

/* The root of the operand that was completed last. Only for a parser that is sound. */
static kl_term *last_term(const parser *p)
{
    const kl_buffer *terms = &p->formula->terms;
    return (kl_term *)(terms->data + terms->length) - 1;
}

static pending *top(const parser *p)
{
    return p->stack.length ? (pending *)(p->stack.data + p->stack.length) - 1 : NULL;
}

static void push(parser *p, pending entry)
{
    if (entry.awaits != OPERAND && ++p->nesting > KL_MAX_NESTING)
        KL_LIMIT_FAULT(&p->lexer.source, entry.term.offset,
                       "nesting is deeper than the limit of %d: move a part into a local",
                       KL_MAX_NESTING);
    append(p, &p->stack, &entry, sizeof entry);
}

static pending pop(parser *p)
{
    const pending entry = *top(p);
    p->stack.length -= sizeof entry;
    p->nesting -= entry.awaits != OPERAND;
    return entry;
}

static void push_prefix(parser *p, kl_term term)
{
    term.operand_count = 1;
    push(p, (pending){.precedence = KL_PRECEDENCE_PREFIX, .term = term});
}

/* ---- Text that C would accept, and misread --------------------------------------------------- */

/* Checks the operand just completed, on either side of a binary operator. */
static void check_bare_comparison(parser *p, kl_token_kind token, int32_t offset)
{
    const kl_term *operand = last_term(p);
    if (operand->kind != KL_TERM_BINARY || operand->is_parenthesized)
        return;
    const kl_punctuator *inner = &kl_punctuators[operand->index], *outer = &kl_punctuators[token];
    if (!kl_is_comparison(inner->precedence))
        return;

    if (outer->precedence == inner->precedence)
        SYNTAX_FAULT(p, offset,
                     "comparisons do not chain: write `a %s b && b %s c`, as in "
                     "`0 < x && x < 10`",
                     inner->spelling, outer->spelling);
    else if (token == KL_TOKEN_BIT_AND || token == KL_TOKEN_BIT_OR || token == KL_TOKEN_BIT_XOR)
        SYNTAX_FAULT(p, offset, "`%s` binds less tightly than `%s`: add parentheses, or use `%s`",
                     outer->spelling, inner->spelling,
                     token == KL_TOKEN_BIT_AND  ? "&&"
                     : token == KL_TOKEN_BIT_OR ? "||"
                                                : "!=");
}

/* `y * 3 // 2` looks like (y * 3) // 2. */
static void check_rational(parser *p, kl_token rational)
{
    const pending *entries = (const pending *)p->stack.data;
    size_t count = p->stack.length / sizeof *entries;
    while (count && entries[count - 1].precedence == KL_PRECEDENCE_PREFIX)
        count--;
    if (!count || entries[count - 1].precedence != KL_PRECEDENCE_PRODUCT)
        return;
    const char *text = p->lexer.source.text;
    SYNTAX_FAULT(p, (int32_t)(strstr(text + rational.offset, "//") - text),
                 "`//` joins two integer literals only, in parentheses after `*`, `/` or `%%`: "
                 "write y * (3//2), or use floor(a / b) or `/` to divide");
}

static bool at_decimal_comma(const parser *p)
{
    const int32_t offset = p->lexer.token.offset;
    const char *comma = p->lexer.source.text + offset;
    if (p->lexer.token.kind != KL_TOKEN_COMMA || !kl_is_digit(comma[1]))
        return false;
    const char *start = comma;
    while (start > p->lexer.source.text && kl_is_digit(start[-1]))
        start--;
    return start < comma && (start == p->lexer.source.text ||
                             (!kl_is_name_character(start[-1]) && start[-1] != '.'));
}

static void refuse_decimal_comma(parser *p, int32_t offset)
{
    const char *comma = p->lexer.source.text + offset;
    kl_word whole = {comma, 0}, fraction = {comma + 1, 0};
    for (; whole.length < offset && kl_is_digit(whole.start[-1]); whole.start--)
        whole.length++;
    while (kl_is_digit(fraction.start[fraction.length]))
        fraction.length++;
    SYNTAX_FAULT(p, offset, "a decimal comma: write %.*s.%.*s%s", KL_QUOTE(whole),
                 KL_QUOTE(fraction), fraction.length == 3 ? ", or drop a thousands separator" : "");
}

/* Reports the token that follows a complete operand but cannot continue it. */
static void refuse_continuation(parser *p, const char *expected)
{
    if (!is_sound(p))
        return;
    const kl_token token = p->lexer.token;
    const kl_word word = kl_word_of(&p->lexer, token);
    if (token.kind == KL_TOKEN_ASSIGN)
        SYNTAX_FAULT(p, token.offset,
                     "`=` would assign: write `==` to compare, or define a local "
                     "with its type, as in `auto y = x + 1; y`");
    else if (token.kind == KL_TOKEN_OPEN_BRACKET)
        SYNTAX_FAULT(p, token.offset,
                     "there are no subscripts: an array's name stands for its "
                     "current element");
    else if (token.kind == KL_TOKEN_OPEN)
        SYNTAX_FAULT(p, token.offset, "expected an operator, not '(': a product needs its `*`");
    else if (at_decimal_comma(p))
        refuse_decimal_comma(p, token.offset);
    else if (token.kind == KL_TOKEN_COMMA)
        SYNTAX_FAULT(p, token.offset, "unexpected `,`: several results go in braces, as in {a, b}");
    else if (token.kind == KL_TOKEN_NAME && kl_translate(word))
        SYNTAX_FAULT(p, token.offset, "'%.*s' is not an operator: write `%s`", KL_QUOTE(word),
                     kl_translate(word));
    else
        kl_fault_expected(&p->lexer, expected);
}

/* ---- Operands -------------------------------------------------------------------------------- */

static void count_array(parser *p, int32_t offset)
{
    if (++p->array_count > KERNLET_MAX_ARRAYS)
        KL_LIMIT_FAULT(&p->lexer.source, offset,
                       "more than the limit of %d arrays are used, outputs included",
                       KERNLET_MAX_ARRAYS);
}

static void use_parameter(parser *p, int32_t index, int32_t offset)
{
    kl_parameter *parameter = (kl_parameter *)p->expression->parameters.data + index;
    if (parameter->is_used)
        return;
    parameter->is_used = true;
    p->expression->signature.uses_numbers |= parameter->type == KERNLET_NUMBER;
    if (parameter->is_array)
        count_array(p, offset);
    else if (++p->scalar_count > KERNLET_MAX_SCALARS)
        KL_LIMIT_FAULT(&p->lexer.source, offset, "more than the limit of %d scalars are used",
                       KERNLET_MAX_SCALARS);
}

static void emit_name(parser *p, kl_token name)
{
    const kl_word word = kl_word_of(&p->lexer, name);
    const kl_symbol *symbol = kl_find_symbol(p->scope, word);
    kl_term term = {.kind = KL_TERM_LITERAL, .offset = name.offset};
    if (symbol) {
        term.kind = symbol->is_local ? KL_TERM_LOCAL : KL_TERM_PARAMETER;
        term.index = symbol->index;
        if (!symbol->is_local)
            use_parameter(p, symbol->index, name.offset);
    } else if (p->lexer.token.kind == KL_TOKEN_ASSIGN) {
        KL_TYPE_FAULT(&p->lexer.source, name.offset,
                      "unknown name '%.*s': to define a local, write `auto %.*s = ...;`",
                      KL_QUOTE(word), KL_QUOTE(word));
    } else if (!kl_find_constant(word, &term.literal)) {
        kl_fault_name(&p->lexer.source, p->scope, word, false);
    }
    emit(p, term);
}

static void emit_literal(parser *p, kl_token token)
{
    const pending *before = top(p);
    const bool is_negated =
        before && before->term.kind == KL_TERM_PREFIX && before->term.index == KL_TOKEN_MINUS;
    if (token.literal.is_rational)
        check_rational(p, token);
    /* Its digits alone would be unsigned, and the number positive. */
    if (is_negated && kl_word_is(kl_word_of(&p->lexer, token), "9223372036854775808"))
        token.literal.type = KERNLET_I64;
    emit(p, (kl_term){.kind = KL_TERM_LITERAL, .offset = token.offset, .literal = token.literal});
}

static void finish_call(parser *p, pending call)
{
    const kl_function *function = &kl_functions[call.term.index];
    const int32_t count = call.term.operand_count, named = function->takes_type;
    const bool is_right = count == function->arity || (function->is_optional && count == 0);
    if (count > function->arity && call.decimal_comma)
        refuse_decimal_comma(p, call.decimal_comma);
    else if (!is_right)
        KL_TYPE_FAULT(&p->lexer.source, call.term.offset, "%s takes %s%d argument%s, not %d",
                      function->name, function->is_optional ? "at most " : "",
                      function->arity + named, function->arity + named == 1 ? "" : "s",
                      count + named);
    emit(p, call.term);
}

/* After `name (`. Returns whether the call is already complete. */
static bool start_call(parser *p, kl_token name)
{
    kl_lexer *lexer = &p->lexer;
    pending call = {.awaits = ARGUMENTS_END, .term = {.kind = KL_TERM_CALL, .offset = name.offset}};
    const kl_word word = kl_word_of(lexer, name);
    const kl_function *function = kl_find_function(word, &call.term.is_float_form);
    if (!function) {
        kl_fault_name(&lexer->source, p->scope, word, true);
        return true;
    }
    call.term.index = (int32_t)(function - kl_functions);
    kl_advance(lexer);
    if (function->takes_type) {
        call.term.type = kl_parse_type(lexer, false);
        if (!kl_accept(lexer, KL_TOKEN_COMMA))
            kl_fault_expected(lexer, "`,` and a value");
    }
    if (kl_accept(lexer, KL_TOKEN_CLOSE)) {
        finish_call(p, call);
        return true;
    }
    push(p, call);
    return false;
}

static void refuse_bare_type(parser *p, kl_token type)
{
    SYNTAX_FAULT(p, type.offset, "a type cannot stand here: write a cast as in (float)x");
}

/* After `(`: a group, a cast, or the type that sizeof measures. Returns true for the last. */
static bool start_parenthesis(parser *p, int32_t offset)
{
    kl_lexer *lexer = &p->lexer;
    if (!kl_at_type(lexer)) {
        push(p, (pending){.awaits = GROUP_END, .term.offset = offset});
        return false;
    }
    const kl_token first = lexer->token;
    const kernlet_type type = kl_parse_type(lexer, false);
    if (lexer->token.kind == KL_TOKEN_OPEN)
        refuse_bare_type(p, first);
    if (!kl_accept(lexer, KL_TOKEN_CLOSE))
        kl_fault_expected(lexer, "`)` after the type");

    const bool is_measured = top(p) && top(p)->term.kind == KL_TERM_SIZEOF;
    push_prefix(p, (kl_term){.kind = KL_TERM_CAST, .offset = offset, .type = type});
    if (is_measured)
        emit(p, (kl_term){.kind = KL_TERM_LITERAL, .offset = offset, .literal.type = KERNLET_I32});
    return is_measured;
}

/* Reads one token where an operand is due. Returns whether that completed one. */
static bool step_toward_operand(parser *p)
{
    kl_lexer *lexer = &p->lexer;
    const kl_token token = lexer->token;
    switch (token.kind) {
    case KL_TOKEN_PLUS:
    case KL_TOKEN_MINUS:
    case KL_TOKEN_NOT:
    case KL_TOKEN_TILDE:
        kl_advance(lexer);
        push_prefix(p, (kl_term){.kind = KL_TERM_PREFIX,
                                 .offset = token.offset,
                                 .index = (int32_t)token.kind});
        return false;
    case KL_TOKEN_OPEN:
        kl_advance(lexer);
        return start_parenthesis(p, token.offset);
    case KL_TOKEN_LITERAL:
        emit_literal(p, token);
        kl_advance(lexer);
        return true;
    case KL_TOKEN_NAME:
        if (kl_accept_word(lexer, "sizeof")) {
            push_prefix(p, (kl_term){.kind = KL_TERM_SIZEOF, .offset = token.offset});
            return false;
        }
        if (kl_at_type(lexer))
            refuse_bare_type(p, token);
        kl_advance(lexer);
        if (lexer->token.kind == KL_TOKEN_OPEN)
            return start_call(p, token);
        emit_name(p, token);
        return true;
    default:
        kl_fault_expected(lexer, "an operand");
        return true;
    }
}

/* ---- Operators ------------------------------------------------------------------------------- */

/* Emits the waiting operators that bind at least this tightly. */
static void reduce(parser *p, kl_precedence precedence)
{
    while (is_sound(p) && top(p) && top(p)->precedence >= precedence) {
        const kl_term term = pop(p).term;
        if (term.kind == KL_TERM_BINARY)
            check_bare_comparison(p, (kl_token_kind)term.index, term.offset);
        emit(p, term);
    }
}

typedef enum next_step { NEED_OPERAND, HAVE_OPERAND, FINISHED } next_step;

/* With every operator inside it reduced, continues or closes the innermost bracket. */
static next_step step_in_bracket(parser *p, pending *bracket)
{
    kl_lexer *lexer = &p->lexer;
    if (bracket->awaits == COLON && kl_accept(lexer, KL_TOKEN_COLON)) {
        const kl_term choice = pop(p).term;
        push(p, (pending){.precedence = KL_PRECEDENCE_CHOICE, .term = choice});
        return NEED_OPERAND;
    }
    if (bracket->awaits == GROUP_END && kl_accept(lexer, KL_TOKEN_CLOSE)) {
        pop(p);
        last_term(p)->is_parenthesized = true;
        return HAVE_OPERAND;
    }
    if (bracket->awaits == ARGUMENTS_END) {
        bracket->term.operand_count++;
        if (at_decimal_comma(p))
            bracket->decimal_comma = lexer->token.offset;
        if (kl_accept(lexer, KL_TOKEN_COMMA))
            return NEED_OPERAND;
        if (kl_accept(lexer, KL_TOKEN_CLOSE)) {
            finish_call(p, pop(p));
            return HAVE_OPERAND;
        }
    }
    refuse_continuation(p, bracket->awaits == COLON ? "`:`" : "`)`");
    return FINISHED;
}

/* Reads one token after a complete operand. */
static next_step step_after_operand(parser *p)
{
    const kl_token token = p->lexer.token;
    const kl_precedence precedence = kl_punctuators[token.kind].precedence;
    const bool is_choice = token.kind == KL_TOKEN_QUESTION;
    /* A choice groups from the right, so it leaves earlier ones waiting. */
    reduce(p, precedence ? precedence : is_choice ? KL_PRECEDENCE_OR : KL_PRECEDENCE_CHOICE);
    if (!is_sound(p))
        return FINISHED;

    if (precedence) {
        check_bare_comparison(p, token.kind, token.offset);
        push(p, (pending){.precedence = precedence,
                          .term = {.kind = KL_TERM_BINARY,
                                   .offset = token.offset,
                                   .operand_count = 2,
                                   .index = (int32_t)token.kind}});
    } else if (is_choice) {
        push(p, (pending){
                    .awaits = COLON,
                    .term = {.kind = KL_TERM_CHOICE, .offset = token.offset, .operand_count = 3}});
    } else {
        return top(p) ? step_in_bracket(p, top(p)) : FINISHED;
    }
    kl_advance(&p->lexer);
    return NEED_OPERAND;
}

static void parse_expression(parser *p)
{
    for (next_step step = NEED_OPERAND; step != FINISHED && is_sound(p);) {
        if (step == HAVE_OPERAND)
            step = step_after_operand(p);
        else if (step_toward_operand(p))
            step = HAVE_OPERAND;
    }
}

/* ---- Statements ------------------------------------------------------------------------------ */

/* definitions: ('auto' | type) name '=' expression {',' name '=' expression} ';' */
static bool parse_definitions(parser *p)
{
    kl_lexer *lexer = &p->lexer;
    const kl_token first = lexer->token;
    const bool is_const = kl_accept_word(lexer, "const");
    const bool is_auto = kl_accept_word(lexer, "auto");
    if (!is_const && !is_auto && !kl_at_type(lexer))
        return false;
    const kernlet_type type = is_auto ? 0 : kl_parse_type(lexer, false);
    if (lexer->token.kind == KL_TOKEN_OPEN)
        refuse_bare_type(p, first);

    do {
        const kl_token name = kl_parse_new_name(lexer);
        if (!kl_accept(lexer, KL_TOKEN_ASSIGN))
            kl_fault_expected(lexer, "`=` and the local's value");
        parse_expression(p);
        kl_declare(p->scope, lexer, name, true, p->local_count++);
        emit(p,
             (kl_term){
                 .kind = KL_TERM_DEFINE, .offset = name.offset, .operand_count = 1, .type = type});
    } while (!at_decimal_comma(p) && kl_accept(lexer, KL_TOKEN_COMMA));
    if (!kl_accept(lexer, KL_TOKEN_SEMICOLON))
        refuse_continuation(p, "`;` and then the result");
    return is_sound(p);
}

static void parse_result(parser *p)
{
    const int32_t offset = p->lexer.token.offset;
    if (p->formula == &p->expression->filter && p->result_count > 0)
        SYNTAX_FAULT(p, offset, "a filter is one condition: join several with `&&` or `||`");
    count_array(p, offset);
    parse_expression(p);
    emit(p, (kl_term){.kind = KL_TERM_RESULT,
                      .offset = offset,
                      .operand_count = 1,
                      .index = p->result_count++});
}

/* text: {definitions} ['return'] (expression | '{' expression {',' expression} '}') [';'] */
static void parse_text(parser *p)
{
    kl_lexer *lexer = &p->lexer;
    while (parse_definitions(p))
        continue;
    if (p->local_count > 0 && lexer->token.kind == KL_TOKEN_END)
        kl_fault_expected(lexer, "the result after the locals, as in `auto y = x + 1; y`");
    kl_accept_word(lexer, "return");
    if (kl_accept(lexer, KL_TOKEN_OPEN_BRACE)) {
        do
            parse_result(p);
        while (kl_accept(lexer, KL_TOKEN_COMMA) && lexer->token.kind != KL_TOKEN_CLOSE_BRACE);
        if (!kl_accept(lexer, KL_TOKEN_CLOSE_BRACE))
            refuse_continuation(p, "`,` or `}`");
    } else {
        parse_result(p);
    }

    if (kl_accept(lexer, KL_TOKEN_SEMICOLON) && lexer->token.kind != KL_TOKEN_END)
        kl_fault_expected(lexer, "nothing after the result");
    else if (lexer->token.kind != KL_TOKEN_END)
        refuse_continuation(p, "an operator");
}

static kernlet_status parse_formula(parser *p, kl_formula *formula, const char *text,
                                    kernlet_error *error)
{
    p->formula = formula;
    p->local_count = p->result_count = 0;
    kl_lexer_start(&p->lexer, (kl_source){.text = text, .role = formula->role, .error = error},
                   KL_MAX_TEXT);
    parse_text(p);
    kl_buffer_release(&p->stack);
    kl_forget_locals(p->scope);

    formula->text = is_sound(p) ? strdup(text) : NULL;
    if (!formula->text)
        kl_fault_memory(&p->lexer.source);
    return p->lexer.source.status;
}

kernlet_status kl_parse_formulas(kl_expression *expression, const char *text, const char *filter,
                                 kl_scope *scope, kernlet_error *error)
{
    parser p = {.expression = expression, .scope = scope};
    KL_TRY(parse_formula(&p, &expression->results, text, error));
    expression->signature.result_count = p.result_count;
    expression->signature.has_filter = filter != NULL;
    expression->filter.role = "the filter";
    return filter ? parse_formula(&p, &expression->filter, filter, error) : KERNLET_OK;
}
