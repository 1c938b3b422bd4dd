/* The sweeps of implicit solvents and ellipsoids. */
#include "cpu/ops.h"

typedef struct {
    int slot[2];
    bool is_excluded;
    tes_vec d; /* From the first to the second. */
} pair;

/* Walks one segment. Zero all but the first four members. */
typedef struct {
    const tes_view *view;
    const tes_pair_list *list;
    const tes_sweep *sweep;
    const tes_segment *segment;
    int entries; /* Taken so far. */
    uint32_t slot;
    tes_point other;
    unsigned left, included;
} walk;

static void take_entry(walk *w)
{
    const tes_segment *segment = w->segment;
    const int k = w->entries++;
    const uint32_t entry = tes_segment_outer(w->list, segment)[segment->inner_at + k];
    w->slot = tes_entry_slot(w->list, entry);
    w->other = tes_point_shift(((const tes_point *)w->view->point)[w->slot],
                               tes_entry_shift(w->list, entry));
    w->left = w->included = (1U << segment->atoms) - 1;
    if (k >= segment->masked * TES_CHUNK) return;
    w->left &= tes_entry_partners(w->sweep, w->list, segment->cluster, entry);
    w->included = tes_segment_masks(w->list, segment)[k];
}

/* Finds the next pair within the cutoff, if there is one. */
TES_INLINE bool next_pair(walk *w, pair *p)
{
    while (w->left != 0 || w->entries < w->segment->inner_count) {
        if (w->left == 0) {
            take_entry(w);
            continue;
        }
        const int k = __builtin_ctz(w->left), own = w->segment->cluster * TES_CLUSTER + k;
        w->left &= w->left - 1;
        *p = (pair){{own, (int)w->slot},
                    !(w->included >> k & 1),
                    tes_point_difference(w->other, ((const tes_point *)w->view->point)[own])};
        if (tes_dot(p->d, p->d) < w->sweep->cutoff_squared.wide) return true;
    }
    return false;
}

static void interpret(const tes_interpreter *interpreter, const tes_solvent_args *args,
                      const double *variables, const double *own, const double *other, double *out)
{
    const tes_model *model = interpreter->model;
    const double *const bank[TES_BANKS] = {variables, args->sweep.numbers.wide, own, other};
    tes_program_run(&model->formulae.code, &model->layer[args->layer].solvent.program[args->stage],
                    bank, interpreter->work, out);
}

static void solvate_atoms(const tes_interpreter *interpreter, const tes_view *view,
                          const tes_solvent_args *args)
{
    double variables[TES_FIRST_SUM + TES_MOST_SOLVENT_VALUES] = {0};
    double out[TES_SOLVENT_OUTPUTS] = {0};
    for (int item = 0; item < args->sweep.owned; item++) {
        double *traits = tes_solvent_load_atom(view, args, &args->form, item, variables);
        if (args->form.is_custom)
            interpret(interpreter, args, variables, traits, NULL, out);
        else
            tes_born_atom_stage(&args->form, (int)args->stage, variables, traits, out);
        tes_solvent_store_atom(view, args, &args->form, (int)args->stage, item, out, traits);
    }
}

static void solvate_segment(const tes_interpreter *interpreter, walk w, int number,
                            const tes_solvent_args *args)
{
    const tes_solvent_form *form = &args->form;
    const int sums = tes_stage_sums((int)args->stage, form->sums);
    double energy = 0, virial[TES_TENSOR] = {0}, derivative[TES_MOST_DERIVATIVES] = {0};
    double out[TES_SOLVENT_OUTPUTS] = {0};
    for (pair p; next_pair(&w, &p);) {
        const double r2 = tes_dot(p.d, p.d), *traits = args->traits;
        const double *own = traits + (int64_t)p.slot[0] * form->width,
                     *other = traits + (int64_t)p.slot[1] * form->width;
        if (form->is_custom)
            interpret(interpreter, args, (double[]){r2, TES_RSQRT(r2), 0, !p.is_excluded}, own,
                      other, out);
        else
            tes_born_pair_stage(form, (int)args->stage, true, r2, own, other, out);
        for (int a = 0; a < 2; a++)
            for (int k = 0; k < sums; k++)
                tes_accumulate(w.view, tes_sweep_grain(),
                               args->sum + (int64_t)p.slot[a] * form->sums + k,
                               out[TES_SWEPT_SUMS + a * sums + k]);
        if (args->stage == TES_SOLVENT_INTEGRALS) continue;
        const tes_vec force = tes_scale(out[TES_SWEPT_FORCE], p.d);
        tes_push_slot(w.view, p.slot[0], tes_negate(force));
        tes_push_slot(w.view, p.slot[1], force);
        if (!args->sweep.yields) continue;
        energy += out[TES_SWEPT_ENERGY];
        tes_add_outer(virial, p.d, force);
        for (int k = 0; k < form->derivatives; k++)
            derivative[k] += out[TES_SWEPT_SUMS + 2 * sums + k];
    }
    tes_book_sweep(w.view, &args->sweep, number, energy, virial);
    for (int k = 0; k < form->derivatives && args->sweep.yields & TES_ENERGIES; k++)
        tes_book(w.view, args->first_account + k, number, derivative[k]);
}

void tes_solvent_cpu(tes_backend *backend, const tes_view *view, const tes_pair_list *list,
                     const tes_solvent_args *args)
{
    const tes_interpreter *interpreter = tes_interpreter_of(backend);
    if (!list) solvate_atoms(interpreter, view, args);
    for (int k = 0; list && k < list->header->segments; k++)
        solvate_segment(interpreter, (walk){view, list, &args->sweep, .segment = &list->segment[k]},
                        k, args);
}

void tes_ellipsoids_cpu(TES_UNUSED tes_backend *backend, const tes_view *view,
                        const tes_pair_list *list, const tes_ellipsoid_args *args)
{
    for (int number = 0; number < list->header->segments; number++) {
        walk w = {view, list, &args->sweep, .segment = &list->segment[number]};
        double sums[TES_SHARE] = {0};
        tes_contact c;
        for (pair p; next_pair(&w, &p);) {
            if (args->row[p.slot[0]] < 0 || args->row[p.slot[1]] < 0 ||
                !tes_meet_ellipsoids(view, args, args->form.is_re_squared, p.slot, p.is_excluded,
                                     p.d, &c))
                continue;
            tes_push_slot(view, p.slot[0], c.force);
            tes_force_add(view->grain, (tes_force_sum *)args->torque + p.slot[0], c.torque);
            if (args->sweep.yields) tes_tally_ellipsoids(view, args, p.slot, &c, sums);
        }
        tes_book_sweep(view, &args->sweep, number, sums[TES_SHARE_ENERGY], sums);
    }
}
