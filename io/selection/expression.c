/* A selection is parsed into steps in postfix order. One visit to the names then fills all the
 * steps that need them, and the steps are combined last. */
#define _GNU_SOURCE /* NOLINT: the C library's switch for FNM_CASEFOLD. */
#include "io/selection/expression.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/choice.h"
#include "base/intern.h"

enum { LONGEST_WORD = 256, MOST_STEPS = 2000, DEEPEST_NESTING = 100 };

static const char BLANKS[] = " \t\r\n", WORD_ENDS[] = " \t\r\n(),\"";

/* Those up to GROUP are numbered like the words that start their lists. */
typedef enum {
    RESIDUE,
    ATOM,
    CHAIN,
    ELEMENT,
    RESIDUE_NUMBER,
    GROUP,
    CLASS,
    BARE_RESIDUE,
    FILLED,
    NOT,
    AND,
    OR
} step_kind;

static const char LIST_WORDS[] = "resname|name|chain|element|resid|group";

typedef struct {
    step_kind kind;
    char word[LONGEST_WORD];
    int atom_class;
    tes_id_range numbers;
    bool may_be_empty;
    tes_selection atoms;
} step;

typedef struct {
    tes_selection_scope *scope;
    const char *next;
    char word[LONGEST_WORD]; /* The one at hand, which is empty at the end. */
    bool is_quoted;
    int depth;
    bool is_negated;
    TES_ARRAY(step) steps;
} parser;

#define REFUSE(...) TES_FAIL(err, TES_EINPUT, "--select: " __VA_ARGS__)

static tes_status advance(parser *p, tes_error *err)
{
    const char *start = p->next + strspn(p->next, BLANKS);
    p->is_quoted = *start == '"';
    start += p->is_quoted;
    size_t length = strcspn(start, p->is_quoted ? "\"" : WORD_ENDS);
    if (p->is_quoted && (!start[length] || length == 0))
        return REFUSE("%s", "quotes must come in pairs, around a name");
    if (length == 0 && *start) length = 1;
    if (length >= LONGEST_WORD) return REFUSE("\"%.40s...\" is too long for a name", start);
    memcpy(p->word, start, length);
    p->word[length] = '\0';
    p->next = start + length + p->is_quoted;
    return TES_OK;
}

static int find_word(const parser *p, const char *choices)
{
    return p->is_quoted || !*p->word ? -1 : tes_find_word_in_any_case(p->word, choices);
}

static bool is_at(const parser *p, const char *choices)
{
    return find_word(p, choices) >= 0;
}

static bool is_at_value(const parser *p)
{
    return *p->word && !is_at(p, "(|)|,|and|or|not") && !is_at(p, LIST_WORDS);
}

static bool is_at_number(const parser *p)
{
    return !p->is_quoted && *p->word && !p->word[strspn(p->word, "0123456789-")];
}

static tes_status refuse_word(const parser *p, const char *wanted, tes_error *err)
{
    if (!*p->word) return REFUSE("it ends where %s should follow", wanted);
    return REFUSE("\"%.40s\" stands where %s should", p->word, wanted);
}

static step *last_step(const parser *p)
{
    return &p->steps.at[p->steps.count - 1];
}

static tes_status add_step(parser *p, step_kind kind, tes_error *err)
{
    if (p->steps.count == MOST_STEPS)
        return REFUSE("it is past the limit of %d names and operators", MOST_STEPS);
    TES_APPEND(p->steps, (step){.kind = kind});
    memcpy(last_step(p)->word, p->word, sizeof p->word);
    if (kind < NOT) last_step(p)->atoms = tes_select_none(p->scope->atoms);
    return TES_OK;
}

static tes_status add_numbers(const parser *p, tes_error *err)
{
    tes_error problem;
    if (tes_add_numbered(p->word, strlen(p->word), 0, p->scope->atoms, &last_step(p)->atoms,
                         &problem) != TES_OK)
        return REFUSE("%.200s", problem.message);
    return TES_OK;
}

static tes_status read_group(parser *p, bool *is_found, tes_error *err)
{
    step *own = last_step(p);
    if (!p->scope->index.path)
        return is_found ? TES_OK : REFUSE("the group \"%s\" needs --index", p->word);
    TES_TRY(tes_read_index(&p->scope->index, p->word, &own->atoms, is_found, err));
    if (is_found && !*is_found) {
        tes_selection_free(&own->atoms);
        own->atoms = tes_select_none(p->scope->atoms);
        return TES_OK;
    }
    own->kind = FILLED;
    p->scope->uses_index = true;
    return TES_OK;
}

/* A word by itself is the first that it can be of a group, a class and a residue's name. */
static tes_status take_bare_word(parser *p, tes_error *err)
{
    bool is_group = false;
    TES_TRY(read_group(p, &is_group, err));
    step *own = last_step(p);
    if (is_group) return TES_OK;
    if (is_at(p, "all|system")) {
        own->kind = FILLED;
        tes_selection_invert(&own->atoms);
    } else if (is_at(p, TES_ATOM_CLASSES)) {
        own->kind = CLASS;
        own->atom_class = find_word(p, TES_ATOM_CLASSES);
        own->may_be_empty = p->is_negated;
    }
    return TES_OK;
}

static tes_status take_value(parser *p, step_kind kind, tes_error *err)
{
    const bool is_number = kind == BARE_RESIDUE && is_at_number(p);
    TES_TRY(add_step(p, is_number ? FILLED : kind, err));
    if (is_number) return add_numbers(p, err);
    if (kind == BARE_RESIDUE) return take_bare_word(p, err);
    if (kind == GROUP) return read_group(p, NULL, err);
    if (kind == RESIDUE_NUMBER &&
        !tes_parse_range(p->word, strlen(p->word), &last_step(p)->numbers))
        return refuse_word(p, "a residue's number or a range such as 1-20", err);
    return TES_OK;
}

/* Atoms that are known already need no step of their own, so a list may have any number of them. */
static tes_status join_list(parser *p, tes_error *err)
{
    step *own = last_step(p);
    if (own->kind != FILLED || own[-1].kind != FILLED) return add_step(p, OR, err);
    tes_selection_combine(&own[-1].atoms, &own->atoms, false);
    tes_selection_free(&own->atoms);
    p->steps.count--;
    return TES_OK;
}

/* Classes need a comma between them, since "protein backbone" is not meant as their union. */
static tes_status parse_list(parser *p, step_kind kind, tes_error *err)
{
    bool has_class = false, has_comma = false;
    for (int values = 0;; values++) {
        while (is_at(p, ",")) {
            has_comma = true;
            TES_TRY(advance(p, err));
        }
        if (!is_at_value(p)) return values ? TES_OK : refuse_word(p, "a name or a number", err);
        const bool is_class = kind == BARE_RESIDUE && is_at(p, TES_ATOM_CLASSES);
        if (values && !has_comma && (is_class || has_class))
            return refuse_word(p, "\"and\" or \"or\"", err);
        if (values && kind == BARE_RESIDUE && is_at_number(p) && last_step(p)->kind == FILLED) {
            TES_TRY(add_numbers(p, err));
        } else {
            TES_TRY(take_value(p, kind, err));
            if (values) TES_TRY(join_list(p, err));
        }
        has_class = is_class;
        has_comma = false;
        TES_TRY(advance(p, err));
    }
}

static tes_status parse_operands(parser *p, step_kind operation, tes_error *err);

static tes_status parse_nested(parser *p, tes_error *err);

static tes_status parse_factor(parser *p, tes_error *err)
{
    if (is_at(p, "not|(")) {
        if (++p->depth > DEEPEST_NESTING)
            return REFUSE("it nests over %d deep, which is the limit", DEEPEST_NESTING);
        TES_TRY(parse_nested(p, err));
        p->depth--;
        return TES_OK;
    }
    const int list = find_word(p, LIST_WORDS);
    if (list >= 0) TES_TRY(advance(p, err));
    return parse_list(p, list >= 0 ? (step_kind)list : BARE_RESIDUE, err);
}

static tes_status parse_nested(parser *p, tes_error *err)
{
    const bool negates = is_at(p, "not");
    TES_TRY(advance(p, err));
    if (!negates) {
        TES_TRY(parse_operands(p, OR, err));
        return is_at(p, ")") ? advance(p, err) : refuse_word(p, "\")\"", err);
    }
    p->is_negated = !p->is_negated;
    TES_TRY(parse_factor(p, err));
    p->is_negated = !p->is_negated;
    return add_step(p, NOT, err);
}

static tes_status parse_operands(parser *p, step_kind operation, tes_error *err)
{
    for (int operands = 0;; operands++) {
        TES_TRY(operation == OR ? parse_operands(p, AND, err) : parse_factor(p, err));
        if (operands) TES_TRY(add_step(p, operation, err));
        if (!is_at(p, operation == OR ? "or" : "and")) return TES_OK;
        TES_TRY(advance(p, err));
    }
}

typedef struct {
    TES_ARRAY(step *) named;
    tes_interner seen;
    TES_ARRAY(bool) matches; /* By distinct names, and then by named step. */
    int64_t id, atoms;
} visit;

static bool has_names(const step *s, const tes_atom_names *names)
{
    switch (s->kind) {
    case CLASS: return tes_is_in_class(names, s->atom_class);
    case ATOM: return fnmatch(s->word, names->atom, FNM_CASEFOLD) == 0;
    case CHAIN: return fnmatch(s->word, names->chain, 0) == 0;
    case ELEMENT: return fnmatch(s->word, names->element, FNM_CASEFOLD) == 0;
    case RESIDUE_NUMBER: return false;
    default: return fnmatch(s->word, names->residue, FNM_CASEFOLD) == 0;
    }
}

static void visit_atom(void *context, const tes_atom_names *names, int64_t residue_number)
{
    visit *v = context;
    if (v->id == v->atoms) return;
    const int64_t first = tes_intern(&v->seen, names, sizeof *names) * v->named.count;
    for (int64_t k = 0; k < v->named.count; k++) {
        step *s = v->named.at[k];
        if (first + k == v->matches.count) TES_APPEND(v->matches, has_names(s, names));
        if (v->matches.at[first + k] ||
            (residue_number >= s->numbers.first && residue_number < s->numbers.end))
            tes_selection_add(&s->atoms, (tes_id_range){v->id, v->id + 1});
    }
    v->id++;
}

/* A word that matches nothing is likely mistyped, and the run would lack the atoms that were meant.
 */
static tes_status check_matched(const step *s, const tes_selection_scope *scope, tes_error *err)
{
    static const char *const WHAT[] = {"residue has the name", "atom has the name",
                                       "chain has the name", "atom has the element",
                                       "residue has the number"};
    const tes_id_range first = tes_selection_next(&s->atoms, 0);
    if (first.first < first.end || s->may_be_empty) return TES_OK;
    if (s->kind == CLASS)
        return REFUSE("no atom's names are known to be those of \"%s\"; name its residues with "
                      "resname",
                      s->word);
    if (s->kind < GROUP) return REFUSE("no %s \"%s\"", WHAT[s->kind], s->word);
    return REFUSE("\"%s\" is neither a residue's name%s%.500s nor one of %s", s->word,
                  scope->index.path ? ", a group of " : "",
                  scope->index.path ? scope->index.path : "", TES_ATOM_CLASSES);
}

static tes_status fill_named_steps(const parser *p, visit *v, tes_error *err)
{
    const tes_name_source *names = &p->scope->names;
    for (step *s = p->steps.at; s < p->steps.at + p->steps.count; s++)
        if (s->kind < FILLED) TES_APPEND(v->named, s);
    if (v->named.count == 0) return TES_OK;
    if (!names->visit)
        return REFUSE("\"%s\" is neither a particle's number nor a group of --index, and the input "
                      "has no names; give --topology",
                      v->named.at[0]->word);
    TES_TRY(names->visit(names->source, visit_atom, v, err));
    for (int64_t k = 0; k < v->named.count; k++) {
        TES_TRY(check_matched(v->named.at[k], p->scope, err));
        if (v->id > 0 && v->atoms % v->id == 0) tes_selection_repeat(&v->named.at[k]->atoms, v->id);
    }
    return TES_OK;
}

/* The first steps serve as the stack, and the result is left in the very first. */
static void combine_steps(const parser *p)
{
    step *top = p->steps.at;
    for (step *s = top + 1; s < p->steps.at + p->steps.count; s++) {
        if (s->kind == NOT) {
            tes_selection_invert(&top->atoms);
        } else if (s->kind > NOT) {
            tes_selection_combine(&top[-1].atoms, &top->atoms, s->kind == AND);
            tes_selection_free(&top->atoms);
            top--;
        } else if (++top != s) {
            top->atoms = s->atoms;
            s->atoms = (tes_selection){0};
        }
    }
}

static tes_status parse(parser *p, tes_error *err)
{
    if (!p->next[strspn(p->next, " \t\r\n,")]) return REFUSE("%s", "no particle is selected");
    TES_TRY(advance(p, err));
    TES_TRY(parse_operands(p, OR, err));
    return *p->word ? refuse_word(p, "\"and\", \"or\" or the end", err) : TES_OK;
}

tes_status tes_parse_selection(const char *text, tes_selection_scope *scope,
                               tes_selection *selection, tes_error *err)
{
    parser p = {.scope = scope, .next = text};
    visit v = {.atoms = scope->atoms};
    *selection = (tes_selection){0};
    tes_status status = parse(&p, err);
    if (status == TES_OK) status = fill_named_steps(&p, &v, err);
    if (status == TES_OK) {
        combine_steps(&p);
        *selection = p.steps.at->atoms;
        p.steps.at->atoms = (tes_selection){0};
    }
    for (int64_t k = 0; k < p.steps.count; k++) tes_selection_free(&p.steps.at[k].atoms);
    free(p.steps.at);
    free(v.named.at);
    free(v.matches.at);
    free(tes_interner_finish(&v.seen));
    return status;
}
