#include "operands.h"

#include "options.h"
#include "report.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* The VALUE of NAME=VALUE or NAME:TYPE=VALUE; NULL for any other word, such as "x==1". */
static const char *value_of(const char *word)
{
    const char *at = word + strspn(word, NAME_CHARACTERS);
    if (at == word || isdigit((unsigned char)word[0]))
        return NULL;
    if (*at == ':')
        at += 1 + strspn(at + 1, NAME_CHARACTERS " ");
    return at[0] == '=' && at[1] != '=' ? at + 1 : NULL;
}

/* Returns the expression's place among the words, or -1. */
static int find_expression(kernlet_op op, char *const *words, int word_count)
{
    int found = -1;
    for (int i = 0; i < word_count; i++) {
        if (value_of(words[i]))
            continue;
        if (strstr(words[i], ".npy"))
            fail("a file needs a name for the expression to use, such as x=%s", words[i]);
        if (found >= 0)
            fail("'%s' is not an operand, NAME=FILE or NAME=NUMBER; "
                 "if it is part of the expression, put quotes around the whole",
                 words[i]);
        found = i;
    }
    if (found >= 0 || op == KERNLET_OP_LOAD)
        return found;

    /* For "x=3", the compiler has the better advice. */
    number unused;
    if (word_count == 0 || number_parse(value_of(words[0]), &unused) == NOT_A_NUMBER)
        fail("%s needs an expression, such as 'x > 2'", kernlet_op_name(op));
    return 0;
}

/* KERNLET_AS_DECLARED if the word states none. */
static kernlet_type stated_type(const char *word)
{
    const char *colon = word + strspn(word, NAME_CHARACTERS);
    kernlet_type type = KERNLET_AS_DECLARED;
    if (*colon == ':') {
        char *name = format_text("%.*s", (int)strcspn(colon + 1, "="), colon + 1);
        kernlet_error error;
        if (kernlet_type_parse(name, &type, &error) != KERNLET_OK)
            fail("%s: %s", word, error.message);
        free(name);
    }
    return type;
}

/* NumPy has neither fixed point nor bf16, so a stated type says what a file's bits mean. */
static kernlet_type element_type(const char *word, const char *name, kernlet_type saved)
{
    const kernlet_type stated = stated_type(word);
    if (stated == KERNLET_AS_DECLARED) {
        if (saved == KERNLET_BF16)
            fail("%s holds raw 2-byte elements; if they are bfloat16, write %s:bf16=%s",
                 value_of(word), name, value_of(word));
        return saved;
    }

    const bool holds_bf16 =
        stated == KERNLET_BF16 && (saved == KERNLET_I16 || saved == KERNLET_U16);
    if (kernlet_type_storage(stated) != saved && !holds_bf16) {
        char names[2][KERNLET_TYPE_NAME_SIZE];
        fail("%s: the file holds %s, not %s; to convert its values, cast them in the expression",
             word, kernlet_type_name(saved, names[0]),
             kernlet_type_name(kernlet_type_storage(stated), names[1]));
    }
    return stated;
}

static void add_operand(operands *given, const char *word)
{
    operand *item = &given->items[given->count];
    const char *value = value_of(word);
    item->name = format_text("%.*s", (int)strspn(word, NAME_CHARACTERS), word);
    for (int32_t i = 0; i < given->count; i++)
        if (strcmp(given->items[i].name, item->name) == 0)
            fail("the operand %s is given twice", item->name);

    const number_reading reading = number_parse(value, &item->scalar);
    if (reading == NUMBER_OUT_OF_RANGE)
        fail("%s: the number is out of range", word);
    item->is_array = reading == NOT_A_NUMBER;

    kernlet_type type = KERNLET_NUMBER;
    if (item->is_array) {
        if (!strchr(value, '/') && !strstr(value, ".npy") && strcmp(value, "-") != 0 &&
            access(value, F_OK) != 0)
            fail("%s: this is neither a file nor a number such as 3, -2.5, 1e-9 or 0xff%s", word,
                 is_option_name(item->name) ? "; an option begins with --" : "");
        item->elements = array_read(value);
        type = element_type(word, item->name, item->elements.header.type);
        item->elements.header.type = type;
    } else if (stated_type(word) != KERNLET_AS_DECLARED) {
        type = stated_type(word);
    }
    given->args[given->count++] =
        item->is_array ? array_arg(&item->elements) : number_arg(&item->scalar);

    char type_name[KERNLET_TYPE_NAME_SIZE];
    char *declaration = format_text("%s %s%s", kernlet_type_name(type, type_name), item->name,
                                    item->is_array ? "[]" : "");
    append_item(&given->parameters, ", ", declaration);
    free(declaration);
}

operands operands_read(kernlet_op op, char *const *words, int word_count)
{
    const int expression = find_expression(op, words, word_count);
    operands given = {.expression = expression < 0 ? NULL : words[expression],
                      .items = allocate((size_t)word_count, sizeof(operand)),
                      .args = allocate((size_t)word_count, sizeof(kernlet_arg))};
    for (int i = 0; i < word_count; i++)
        if (i != expression)
            add_operand(&given, words[i]);
    if (!given.parameters)
        given.parameters = allocate(1, 1);
    return given;
}

void operands_release(operands *given)
{
    for (int32_t i = 0; i < given->count; i++) {
        if (given->items[i].is_array)
            array_release(&given->items[i].elements);
        free(given->items[i].name);
    }
    free(given->args);
    free(given->items);
    free(given->parameters);
}
