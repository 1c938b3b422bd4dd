#include "model/cvs/shapes.h"

/* Walks over a shape's chosen particles. Zero-initialise it. */
typedef struct {
    int64_t next;
    int32_t atom;
    const double *reference;
} chosen_particle;

/* An RGForce has members in place of rows, and no reference. */
static bool next_chosen(const tes_custom *custom, chosen_particle *p)
{
    static const double NO_REFERENCE[3] = {0};
    if (p->next < custom->members.count) {
        *p = (chosen_particle){p->next + 1, custom->members.at[p->next].atom, NO_REFERENCE};
        return true;
    }
    while (p->next * TES_SHAPE_WIDTH < custom->values.count) {
        *p = (chosen_particle){p->next + 1, (int32_t)p->next,
                               custom->values.at + p->next * TES_SHAPE_WIDTH};
        if (p->reference[TES_IS_CHOSEN] != 0) return true;
    }
    return false;
}

static int32_t count_chosen(const tes_custom *custom)
{
    int32_t count = 0;
    for (chosen_particle p = {0}; next_chosen(custom, &p);) count++;
    return count;
}

bool tes_shape_has_members(const tes_custom *custom, const tes_cvs *cvs, int node)
{
    chosen_particle p = {0};
    for (int64_t k = 0; k < cvs->members.count; k++) {
        const tes_cv_member *member = &cvs->members.at[k];
        if (member->cv != node || member->place < 0) continue;
        if (!next_chosen(custom, &p) || p.atom != cvs->atoms.at[member->place]) return false;
    }
    return !next_chosen(custom, &p);
}

/* The sums take the reference's own mean for 0, so a second round removes what rounding has left
 * of it. */
bool tes_fill_shape(const tes_custom *custom, double *parameter)
{
    const int64_t count = count_chosen(custom);
    double *reference = parameter + TES_REFERENCE_POSITIONS, *next = reference, square = 0;
    for (chosen_particle p = {0}; next_chosen(custom, &p);)
        for (int axis = 0; axis < 3; axis++) *next++ = p.reference[axis];
    for (int axis = 0; axis < 3; axis++) {
        parameter[TES_REFERENCE_CENTRE + axis] = 0;
        for (int round = 0; round < 2; round++) {
            double sum = 0;
            for (int64_t k = 0; k < count; k++) sum += reference[3 * k + axis];
            for (int64_t k = 0; k < count; k++) reference[3 * k + axis] -= sum / (double)count;
            parameter[TES_REFERENCE_CENTRE + axis] += sum / (double)count;
        }
    }
    for (int64_t k = 0; k < 3 * count; k++) square += reference[k] * reference[k];
    parameter[TES_REFERENCE_SQUARE] = square;
    parameter[TES_SHAPE_CONSTANT] = custom->force_constant;
    return isfinite(square);
}

tes_status tes_take_shape(const tes_compiler *compiler, tes_error *err)
{
    const tes_custom *custom = compiler->custom;
    const int32_t atoms = count_chosen(custom), node = compiler->cv_of_force[custom->force];
    if (atoms == 0) return TES_COMPILER_FAIL(compiler, "%s", "none of its particles is chosen");
    if (node < 0) return TES_OK;
    tes_cvs *cvs = &compiler->formulae->cvs;
    tes_cv *cv = &cvs->nodes.at[node];
    cv->atoms = atoms;
    TES_TRY(tes_compiler_reserve(compiler, TES_REFERENCE_POSITIONS + 3 * (int64_t)atoms,
                                 &cv->first_parameter, err));
    if (!tes_fill_shape(custom, compiler->formulae->params.at + cv->first_parameter))
        return TES_COMPILER_FAIL(compiler, "%s",
                                 "the reference positions of its particles must be finite");
    tes_pad_cv_members(cvs, -1);
    int32_t index = cv->first_parameter + TES_REFERENCE_POSITIONS;
    for (chosen_particle p = {0}; next_chosen(custom, &p); index += 3)
        TES_APPEND(cvs->members, ((tes_cv_member){.place = p.atom, .cv = node, .index = index}));
    tes_pad_cv_members(cvs, node);
    return TES_OK;
}
