/* A GBSAOBCForce or a CustomGBForce as a layer's sweep. */
#include <stdlib.h>

#include "base/units.h"
#include "model/customs.h"

/* Distinct rows of parameters that are tried against each other. */
enum { MOST_TRIED = 64 };

static tes_solvent_form built_in_form(const tes_custom *custom, double cutoff)
{
    double screen = 0, core = 0;
    for (int64_t k = 0; k < custom->values.count; k += 3) {
        const double own = custom->values.at[k + 1] - TES_BORN_OFFSET;
        core = fmax(core, own);
        screen = fmax(screen, own * custom->values.at[k + 2]);
    }
    return (tes_solvent_form){
        .parameters = TES_BORN_PARAMETERS,
        .values = TES_BORN_VALUES,
        .width = TES_BORN_TRAITS,
        .sums = 1,
        .strength = tes_constant_make(
            TES_COULOMB * (1 / custom->solvent_dielectric - 1 / custom->solute_dielectric)),
        .shift = tes_constant_make(cutoff > 0 ? 1 / cutoff : 0),
        .tension = tes_constant_make(4 * TES_PI * custom->surface_energy),
        .far_squared = tes_constant_make(pow(fmax(TES_BORN_FAR * screen, core + screen), 2))};
}

static void find_parameters(const tes_custom *custom, int64_t atom, double *traits)
{
    double *row = traits + TES_FIRST_PARAMETER;
    const int64_t count = custom->item_parameters.count;
    for (int k = 0; k < count; k++) row[k] = custom->values.at[atom * count + k];
    if (custom->kind == TES_CUSTOM_GB) return;
    const double charge = row[0], core = row[1] - TES_BORN_OFFSET, scale = row[2];
    traits[TES_BORN_CORE] = core;
    traits[TES_BORN_INV_CORE] = 1 / core;
    traits[TES_BORN_SCREEN] = scale * core;
    traits[TES_BORN_CHARGE] = charge;
}

/* With made-up values, which differ between the two rows. */
static double try_pair(const tes_formulae *formulae, const tes_solvent *solvent,
                       const tes_rows *rows, const int tried[2], double *work)
{
    const tes_solvent_form *form = &solvent->form;
    double traits[2][1 + TES_MOST_SOLVENT_PARAMETERS + TES_MOST_SOLVENT_VALUES] = {{0}},
                                                       out[TES_SOLVENT_OUTPUTS];
    for (int a = 0; a < 2; a++) {
        for (int k = 0; k < form->parameters && rows->first.count > 0; k++)
            traits[a][TES_FIRST_PARAMETER + k] =
                formulae->numbers.at[rows->first.at[tried[a] % rows->first.count] + k];
        for (int k = 0; k < form->values; k++)
            traits[a][TES_FIRST_PARAMETER + form->parameters + k] =
                0.15 + 0.013 * k + 0.011 * tried[a];
    }
    const double r = 0.31, variables[] = {r * r, 1 / r, r, 1};
    const double *const bank[TES_BANKS] = {variables, formulae->numbers.at, traits[0], traits[1]};
    tes_program_run(&formulae->code, &solvent->program[TES_SOLVENT_ENERGIES], bank, work, out);
    return out[TES_SWEPT_ENERGY];
}

static tes_status check_symmetry(const tes_draft *draft, const tes_solvent *solvent,
                                 const tes_rows *rows, tes_error *err)
{
    double *work = tes_allocate((size_t)draft->formulae->longest, sizeof *work);
    bool holds = true;
    for (int own = 0; own < MOST_TRIED && holds; own++)
        for (int other = 0; other < own && holds; other++) {
            const double one = try_pair(draft->formulae, solvent, rows, (int[]){own, other}, work),
                         two = try_pair(draft->formulae, solvent, rows, (int[]){other, own}, work);
            holds = !tes_is_asymmetric(one, two);
        }
    free(work);
    return holds ? TES_OK
                 : TES_DRAFT_FAIL(draft, "%s",
                                  "its energy must be the same for two particles in either order");
}

tes_status tes_take_solvent(tes_draft *draft, int layer, bool tiled, tes_model *model,
                            tes_error *err)
{
    const tes_custom *custom = draft->custom;
    tes_system *system = &draft->input->system;
    tes_solvent solvent = {
        .exists = true,
        .force = custom->force,
        .cutoff = custom->settings.method == TES_NO_CUTOFF ? 0 : custom->settings.cutoff};
    if (custom->kind == TES_BUILT_IN_GB)
        solvent.form = built_in_form(custom, solvent.cutoff);
    else
        TES_TRY(tes_compile_solvent(draft, layer >= 0, tiled, &solvent, err));
    if (layer < 0) return TES_OK;
    model->layer[layer].solvent = solvent;
    system->nonbonded[layer].has_sweep = true;

    tes_role *role = tes_roles_of(system, layer);
    tes_rows rows = {0};
    tes_status status = TES_OK;
    for (int64_t i = 0; i < system->particles.count && status == TES_OK; i++) {
        double traits[1 + TES_MOST_SOLVENT_PARAMETERS] = {0};
        find_parameters(custom, i, traits);
        status = tes_draft_enter_row(draft, &rows, traits + TES_FIRST_PARAMETER,
                                     solvent.form.parameters, &role[i].row, err);
    }
    if (status == TES_OK && solvent.form.is_custom)
        status = check_symmetry(draft, &solvent, &rows, err);
    tes_rows_free(&rows);
    return status;
}
