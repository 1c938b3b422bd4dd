#include "formula/parse.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "formula/geometry.h"

#define SPACES " \t\r\n"
#define DIGITS "0123456789"
#define NAME_ENDS SPACES "+-*/^(),;="

enum { MOST_ARGUMENTS = 12, SHOWN = 36, PLACE_SOURCE = -1 };

/* The parser's state. A parsed value is a node, or else minus one less the offset of an unknown
 * name. Such a name is an error only if the result needs it, as in OpenMM. */
typedef struct {
    tes_scope *scope;
    const char *text, *at;
    tes_names definitions;
    tes_names cosines; /* By the bytes of an angle's node. */
    int depth;
    bool wants_places;
    const char *fault, *problem, *name;
} parser;

typedef enum { PLAIN, POWER_OF, OF_PLACES, OF_POINTS, OF_IMAGES } function_kind;

typedef struct {
    const char *name;
    function_kind kind;
    int operation; /* For POWER_OF, the operation that gives the base, if any. */
    int number;    /* The exponent, or how many points. */
} function;

#define NAMED(name, operation) {name, PLAIN, TES_OP_##operation, 0}
static const function FUNCTIONS[] = {NAMED("sqrt", SQRT),
                                     NAMED("exp", EXP),
                                     NAMED("log", LOG),
                                     NAMED("sin", SIN),
                                     NAMED("cos", COS),
                                     NAMED("tan", TAN),
                                     NAMED("asin", ASIN),
                                     NAMED("acos", ACOS),
                                     NAMED("atan", ATAN),
                                     NAMED("atan2", ATAN2),
                                     NAMED("sinh", SINH),
                                     NAMED("cosh", COSH),
                                     NAMED("tanh", TANH),
                                     NAMED("erf", ERF),
                                     NAMED("erfc", ERFC),
                                     NAMED("step", STEP),
                                     NAMED("delta", DELTA),
                                     NAMED("min", MIN),
                                     NAMED("max", MAX),
                                     NAMED("abs", ABS),
                                     NAMED("floor", FLOOR),
                                     NAMED("ceil", CEIL),
                                     NAMED("select", SELECT),
                                     {"sec", POWER_OF, TES_OP_COS, -1},
                                     {"csc", POWER_OF, TES_OP_SIN, -1},
                                     {"cot", POWER_OF, TES_OP_TAN, -1},
                                     {"recip", POWER_OF, 0, -1},
                                     {"square", POWER_OF, 0, 2},
                                     {"cube", POWER_OF, 0, 3},
                                     {"distance", OF_PLACES, 0, 2},
                                     {"angle", OF_PLACES, 0, 3},
                                     {"dihedral", OF_PLACES, 0, 4},
                                     {"pointdistance", OF_POINTS, 0, 2},
                                     {"pointangle", OF_POINTS, 0, 3},
                                     {"pointdihedral", OF_POINTS, 0, 4},
                                     {"periodicdistance", OF_IMAGES, 0, 2}};

bool tes_names_bind(tes_names *names, const char *name, size_t length, int32_t meaning)
{
    const int32_t number = tes_intern(&names->names, name, length);
    const bool is_new = number == names->meaning.count;
    if (is_new) TES_APPEND(names->meaning, meaning);
    names->meaning.at[number] = meaning;
    return is_new;
}

static bool look_up(const tes_names *names, const char *name, int32_t *meaning)
{
    const int32_t number = tes_intern_find(&names->names, name, strcspn(name, NAME_ENDS));
    if (number >= 0) *meaning = names->meaning.at[number];
    return number >= 0;
}

static void free_names(tes_names *names)
{
    free(tes_interner_finish(&names->names));
    free(names->meaning.at);
}

void tes_scope_free(tes_scope *scope)
{
    free_names(&scope->variables);
    free_names(&scope->functions);
    free_names(&scope->places);
}

int32_t tes_place_meaning(tes_graph *graph, int place)
{
    return tes_input_node(graph, PLACE_SOURCE, place);
}

void tes_bind_place(tes_scope *scope, const char *name, int place)
{
    const int32_t meaning = tes_place_meaning(scope->graph, place);
    tes_names_bind(&scope->places, name, strlen(name), meaning);
    if (tes_intern_find(&scope->variables.names, name, strlen(name)) < 0)
        tes_names_bind(&scope->variables, name, strlen(name), meaning);
}

/* Records the first error, and returns -1. `name`, if any, is quoted before the problem. */
static int32_t fail(parser *p, const char *where, const char *name, const char *problem)
{
    if (p->fault) return -1;
    p->fault = where;
    p->name = name;
    p->problem = problem;
    return -1;
}

static char peek(parser *p)
{
    p->at += strspn(p->at, SPACES);
    return p->fault ? '\0' : *p->at;
}

static bool accept(parser *p, char wanted)
{
    const bool found = peek(p) == wanted;
    p->at += found;
    return found;
}

/* Returns the first value that is no node, or 0 if all are of the kind wanted. */
static int32_t check_values(parser *p, const char *where, const int32_t *value, int count,
                            bool places)
{
    for (int k = 0; k < count; k++) {
        if (value[k] < 0) return value[k];
        const tes_node node = tes_node_at(p->scope->graph, value[k]);
        if ((node.operation == TES_OP_INPUT && node.source == PLACE_SOURCE) != places)
            return fail(p, where, places ? where : NULL,
                        places ? "takes particles or groups, such as p1 or g1"
                               : "a particle or a group stands where a number should");
    }
    return 0;
}

static int32_t apply(parser *p, const char *where, int operation, int32_t a, int32_t b)
{
    const tes_node node = {.operation = operation, .argument = {a, b}};
    const int32_t unfit = check_values(p, where, node.argument, 2, false);
    return unfit ? unfit : tes_node_make(p->scope->graph, node);
}

static int32_t negate(parser *p, const char *where, int32_t value)
{
    return apply(p, where, TES_OP_MULTIPLY, tes_constant_node(p->scope->graph, -1), value);
}

static const function *find_function(const tes_scope *scope, const char *name)
{
    const size_t length = strcspn(name, NAME_ENDS);
    for (const function *f = FUNCTIONS; f < FUNCTIONS + TES_COUNT_OF(FUNCTIONS); f++)
        if (strlen(f->name) == length && strncmp(f->name, name, length) == 0 &&
            (f->kind < OF_PLACES ||
             scope->geometry == (f->kind == OF_IMAGES ? TES_PERIODIC_DISTANCE : TES_ALL_GEOMETRY)))
            return f;
    return NULL;
}

static int arguments_of(const function *f)
{
    if (f->kind == PLAIN) return tes_argument_count(f->operation);
    return f->kind == POWER_OF ? 1 : f->number * (f->kind == OF_PLACES ? 1 : 3);
}

/* A min or max that gives the second argument if either is NaN, with that one's slope. The plain
 * operation gives the first, so that max(0, r - NaN) would hide a parameter that is missing. */
static int32_t extremum_node(tes_graph *graph, int operation, int32_t a, int32_t b)
{
    const int32_t is_above = TES_NODE(graph, STEP, tes_difference_node(graph, a, b));
    if (operation == TES_OP_MAX) return TES_NODE(graph, SELECT, is_above, a, b);
    const int32_t is_below = TES_NODE(graph, STEP, tes_difference_node(graph, b, a)),
                  unless_above = TES_NODE(graph, SELECT, is_below, a, b);
    return TES_NODE(graph, SELECT, is_above, b, unless_above);
}

static int32_t measure_centred(parser *p, int count, const int32_t *argument)
{
    tes_graph *graph = p->scope->graph;
    int place[4] = {0};
    for (int k = 0; k < count; k++) place[k] = tes_node_at(graph, argument[k]).index;
    int32_t cosine = -1;
    const int32_t node = tes_centred_measure_node(graph, place, count, p->scope->periodic, &cosine);
    if (cosine >= 0) tes_names_bind(&p->cosines, (const char *)&node, sizeof node, cosine);
    return node;
}

static int32_t call_function(parser *p, const function *f, const int32_t *argument)
{
    const tes_scope *scope = p->scope;
    tes_graph *graph = scope->graph;
    if (f->kind == OF_PLACES && scope->is_centred) return measure_centred(p, f->number, argument);
    if (f->kind == PLAIN && f->operation == TES_OP_COS) {
        const int32_t known = tes_intern_find(&p->cosines.names, argument, sizeof *argument);
        if (known >= 0) return p->cosines.meaning.at[known];
    }
    const tes_node node = {.operation = f->operation,
                           .argument = {argument[0], argument[1], argument[2]}};
    if (scope->expects_nan && (f->operation == TES_OP_MIN || f->operation == TES_OP_MAX))
        return extremum_node(graph, f->operation, argument[0], argument[1]);
    if (f->kind == PLAIN) return tes_node_make(graph, node);
    if (f->kind == POWER_OF)
        return tes_power_node(graph, f->operation ? tes_node_make(graph, node) : argument[0],
                              f->number);
    tes_point_nodes point[4];
    for (int k = 0; k < f->number; k++)
        point[k] =
            f->kind == OF_PLACES
                ? tes_place_nodes(graph, tes_node_at(graph, argument[k]).index)
                : (tes_point_nodes){{argument[3 * k], argument[3 * k + 1], argument[3 * k + 2]}};
    return tes_measure_node(graph, point, f->number, scope->periodic || f->kind == OF_IMAGES);
}

static int32_t call_table(const tes_scope *scope, int32_t number, const int32_t *argument)
{
    const tes_table *table = &scope->table[number];
    tes_node node = {.operation = TES_OP_TABLE,
                     .source = number,
                     .index = table->kind == TES_DISCRETE ? TES_STEPPED : TES_SMOOTH};
    for (int k = 0; k < 3; k++)
        node.argument[k] = k < table->axes ? argument[k] : tes_constant_node(scope->graph, 0);
    return tes_node_make(scope->graph, node);
}

/* NOLINTBEGIN(misc-no-recursion): parse_signed() limits the depth. */
static int32_t parse_sum(parser *p);

static int32_t parse_call(parser *p, const char *name)
{
    const tes_scope *scope = p->scope;
    int32_t table = -1, argument[MOST_ARGUMENTS] = {0};
    const function *f =
        look_up(&scope->functions, name, &table) ? NULL : find_function(scope, name);
    if (!f && table < 0)
        return fail(p, name, name,
                    scope->is_of_integrator ? "is no function of such a step"
                                            : "is no function of this force");
    const int wanted = f ? arguments_of(f) : scope->table[table].axes;
    for (int k = 0; k < wanted; k++) {
        p->wants_places = f && f->kind == OF_PLACES;
        argument[k] = parse_sum(p);
        p->wants_places = false;
        if (accept(p, k + 1 < wanted ? ',' : ')')) continue;
        if (peek(p) == ',') return fail(p, p->at, name, "has too many arguments");
        if (peek(p) == ')') return fail(p, p->at, name, "has too few arguments");
        return fail(p, p->at, NULL, "an operator, a comma or a ) is missing");
    }
    const int32_t unfit = check_values(p, name, argument, wanted, f && f->kind == OF_PLACES);
    if (unfit) return unfit;
    return f ? call_function(p, f, argument) : call_table(scope, table, argument);
}

/* strtod() alone would take hexadecimal numbers too. */
static int32_t parse_number(parser *p)
{
    const char *start = p->at;
    char *end;
    const double value = strtod(start, &end);
    if (end == start || start + strspn(start, DIGITS ".eE+-") < end || !strchr(NAME_ENDS, *end))
        return fail(p, start, start, "is not a number");
    p->at = end;
    return tes_constant_node(p->scope->graph, value);
}

static int32_t parse_value(parser *p)
{
    if (accept(p, '(')) {
        const int32_t value = parse_sum(p);
        return accept(p, ')') ? value : fail(p, p->at, NULL, "an operator or a ) is missing");
    }
    const char *name = p->at;
    if (strchr(NAME_ENDS, peek(p))) return fail(p, name, NULL, "a value is missing");
    if (strchr(DIGITS ".", *name)) return parse_number(p);
    p->at += strcspn(name, NAME_ENDS);
    if (accept(p, '(')) return parse_call(p, name);
    int32_t value = (int32_t)(-1 - (name - p->text));
    if (p->wants_places && look_up(&p->scope->places, name, &value)) return value;
    if (!look_up(&p->definitions, name, &value) && look_up(&p->scope->variables, name, &value)) {
        const tes_node node = tes_node_at(p->scope->graph, value);
        p->scope->names_a_variable |=
            node.operation == TES_OP_INPUT && node.source == TES_VARIABLES;
    }
    return value;
}

/* A power binds tighter than a sign, and from the right. */
static int32_t parse_signed(parser *p)
{
    const char *start = (peek(p), p->at);
    if (p->depth == TES_DEEPEST_EXPRESSION)
        return fail(p, start, NULL, "this is nested over 256 deep, which is the limit");
    p->depth++;
    int32_t value;
    if (accept(p, '-')) {
        value = negate(p, start, parse_signed(p));
    } else {
        value = parse_value(p);
        if (accept(p, '^')) value = apply(p, start, TES_OP_POWER, value, parse_signed(p));
    }
    p->depth--;
    return value;
}

static int32_t parse_product(parser *p)
{
    int32_t value = parse_signed(p);
    while (peek(p) == '*' || peek(p) == '/') {
        const char *sign = p->at++;
        value =
            apply(p, sign, *sign == '*' ? TES_OP_MULTIPLY : TES_OP_DIVIDE, value, parse_signed(p));
    }
    return value;
}

static int32_t parse_sum(parser *p)
{
    int32_t value = parse_product(p);
    while (peek(p) == '+' || peek(p) == '-') {
        const char *sign = p->at++;
        const int32_t next = parse_product(p);
        value = apply(p, sign, TES_OP_ADD, value, *sign == '+' ? next : negate(p, sign, next));
    }
    return value;
}
/* NOLINTEND(misc-no-recursion) */

static bool at_end(parser *p)
{
    return peek(p) == '\0' || peek(p) == ';';
}

static int32_t parse_to_end(parser *p)
{
    const int32_t value = parse_sum(p);
    if (at_end(p)) return value;
    return fail(p, p->at, NULL,
                peek(p) == ')' ? "this ) closes nothing" : "an operator is missing");
}

static void parse_definition(parser *p)
{
    if (at_end(p)) return;
    const char *name = p->at;
    const size_t length = strcspn(name, NAME_ENDS);
    p->at += length;
    if (length == 0 || !accept(p, '='))
        fail(p, name, NULL, "what follows a semicolon must be a definition, such as a=b");
    const int32_t value = parse_to_end(p);
    if (!p->fault) tes_names_bind(&p->definitions, name, length, value);
}

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

static int characters_between(const char *from, const char *to)
{
    int count = 0;
    for (; from < to; from++) count += starts_character(*from);
    return count;
}

static tes_status describe_fault(const parser *p, tes_error *err)
{
    const char *from = p->fault - p->text > SHOWN ? p->fault - SHOWN : p->text,
               *to = p->fault + strnlen(p->fault, SHOWN);
    while (from < p->fault && !starts_character(*from)) from++;
    while (to > p->fault && !starts_character(*to)) to--;
    tes_error_set(err, TES_EINPUT, "column %d: ", characters_between(p->text, p->fault) + 1);
    if (p->name)
        tes_error_add(err, "\"%.*s\" ", tes_min((int)strcspn(p->name, NAME_ENDS), 64), p->name);
    tes_error_add(err, "%s\n  ", p->problem);
    for (const char *c = from; c < to; c++)
        tes_error_add(err, "%c", iscntrl((unsigned char)*c) ? ' ' : *c);
    tes_error_add(err, "\n  %*s^", characters_between(from, p->fault), "");
    return TES_EINPUT;
}

tes_status tes_parse_expression(tes_scope *scope, const char *text, int32_t *root, tes_error *err)
{
    parser p = {.scope = scope, .text = text};
    const size_t length = strnlen(text, TES_LONGEST_EXPRESSION + 1);
    if (length > TES_LONGEST_EXPRESSION)
        fail(&p, text + TES_LONGEST_EXPRESSION, NULL, "this is past the limit of 1 MiB");
    /* A definition may use those to its right. */
    for (size_t k = length; k > 0 && !p.fault; k--) {
        p.at = text + k;
        if (text[k - 1] == ';') parse_definition(&p);
    }
    p.at = text;
    *root = parse_to_end(&p);
    if (check_values(&p, text, root, 1, false) && !p.fault)
        fail(&p, text - 1 - *root, text - 1 - *root,
             scope->is_of_integrator
                 ? "is no variable or parameter that such a step has, and is not defined to its "
                   "right"
                 : "is no variable or parameter of this force, and is not defined to its right");
    free_names(&p.definitions);
    free_names(&p.cosines);
    return p.fault ? describe_fault(&p, err) : TES_OK;
}
