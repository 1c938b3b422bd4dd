/* Walks the pair list: to prune it, and for the forces. */
#include <stdlib.h>

#include "cpu/ops.h"

static tes_point point_of(const tes_view *view, const tes_pair_list *list, uint32_t entry)
{
    const tes_point *points = view->point;
    return tes_point_shift(points[tes_entry_slot(list, entry)], tes_entry_shift(list, entry));
}

static int64_t first_slot(const tes_segment *segment)
{
    return (int64_t)segment->cluster * TES_CLUSTER;
}

/* A bit for each of the cluster's atoms within the radius. */
static unsigned atoms_near(const tes_view *view, const tes_segment *segment, tes_point other,
                           double radius2)
{
    const tes_point *own = (const tes_point *)view->point + first_slot(segment);
    unsigned near = 0;
    for (int k = 0; k < TES_CLUSTER; k++) {
        const double r2 = tes_pair_distance_squared(tes_point_difference(own[k], other));
        near |= (unsigned)(r2 < radius2) << k;
    }
    return near & ((1U << segment->atoms) - 1);
}

typedef enum { DROPPED, MASKED, IN_SHELL, NEAR } entry_kind;

static entry_kind kind_of(const tes_view *view, const tes_pair_list *list,
                          const tes_segment *segment, int k)
{
    if (k < segment->masked * TES_CHUNK) return MASKED;
    const double radius = list->header->inner_radius, coulomb = list->header->coulomb_radius;
    const tes_point other = point_of(view, list, tes_segment_outer(list, segment)[k]);
    if (atoms_near(view, segment, other, coulomb * coulomb)) return NEAR;
    if (!list->has_shell || k >= segment->outer_lj) return DROPPED;
    return atoms_near(view, segment, other, radius * radius) & ((1U << segment->lj_atoms) - 1)
               ? IN_SHELL
               : DROPPED;
}

static void prune(const tes_view *view, const tes_pair_list *list, tes_segment *segment,
                  uint8_t *kind)
{
    const uint32_t *outer = tes_segment_outer(list, segment);
    uint32_t *inner = tes_segment_outer(list, segment) + tes_whole_sectors(segment->outer_count);
    for (int k = 0; k < segment->outer_count; k++)
        kind[k] = (uint8_t)kind_of(view, list, segment, k);
    int count = 0, shell = 0, lj = 0;
    for (int wanted = MASKED; wanted <= NEAR; wanted++) {
        shell = count;
        for (int k = 0; k < segment->outer_count; k++) {
            if (kind[k] != wanted) continue;
            if (count < segment->room) inner[count] = outer[k];
            count++;
            lj += k < segment->outer_lj;
        }
    }
    tes_segment_pruned(segment, shell, lj, count);
}

void tes_prune_list_cpu(TES_UNUSED tes_backend *backend, const tes_view *view,
                        const tes_pair_list *list)
{
    int longest = 0;
    for (int64_t k = 0; k < list->header->segments; k++)
        longest = tes_max(longest, list->segment[k].outer_count);
    uint8_t *kind = tes_allocate((size_t)longest, sizeof *kind);
    for (int64_t k = 0; k < list->header->segments; k++) prune(view, list, &list->segment[k], kind);
    free(kind);
}

typedef struct {
    double energy, tensors[2 * TES_TENSOR];
    const tes_interpreter *interpreter;
    double by_formula[TES_MOST_CUSTOM_PAIR_FORCES], derivative[TES_MOST_DERIVATIVES];
} sums;

/* Adds the custom forces over r to `f_over_r`, and returns their impulse. */
static double add_custom_forces(const tes_pair_options *options, const int custom_types[2],
                                double r2, double inv_r, double *f_over_r, sums *sum)
{
    const tes_model *model = sum->interpreter->model;
    const tes_nb_set *nb_set = &model->nb_set[options->nb_set];
    const int derivatives = (int)model->formulae.derivatives.count;
    double impulse = 0, out[TES_PAIR_OUTPUTS];
    for (int k = 0; k < nb_set->formulae; k++) {
        const tes_pair_formula *pair = &model->formulae.pairs.at[nb_set->first_formula + k];
        if (!tes_pair_is_within(&pair->descriptor, r2) ||
            !tes_run_pair(&model->formulae, options->params.wide, pair, custom_types, r2, inv_r,
                          sum->interpreter->work, out))
            continue;
        tes_finish_pair(&pair->descriptor, r2, inv_r, derivatives, out);
        *f_over_r += out[TES_PAIR_FORCE];
        impulse += out[TES_PAIR_IMPULSE];
        sum->by_formula[k] += out[TES_PAIR_ENERGY];
        for (int d = 0; d < derivatives; d++) sum->derivative[d] += out[TES_PAIR_DERIVATIVES + d];
    }
    return impulse;
}

static void add_custom_sums(const tes_view *view, const tes_pair_options *options, int item,
                            const sums *sum)
{
    const tes_formulae *formulae = &sum->interpreter->model->formulae;
    const tes_nb_set *nb_set = &sum->interpreter->model->nb_set[options->nb_set];
    for (int k = 0; k < nb_set->formulae; k++)
        tes_add_to_sum(
            view,
            tes_energy_index(formulae->pairs.at[nb_set->first_formula + k].descriptor.force, false),
            item, sum->by_formula[k]);
    for (int d = 0; d < formulae->derivatives.count; d++)
        tes_add_to_sum(view, options->first_derivative_index + d, item, sum->derivative[d]);
}

/* Adds the forces between one entry and the cluster's atoms in `mask`. */
static void add_entry_forces(const tes_view *view, const tes_pair_options *options, int64_t first,
                             unsigned mask, uint32_t slot, tes_point other, bool with_lj, sums *sum)
{
    const tes_pair_rule *rule = &options->rule;
    const tes_lj *lj = view->lj;
    tes_force_sum *force = view->force;
    tes_vec reaction = {0, 0, 0};
    for (; mask != 0; mask &= mask - 1) {
        const int64_t i = first + __builtin_ctz(mask);
        const tes_point own = ((const tes_point *)view->point)[i];
        const tes_vec d = tes_point_difference(own, other);
        const double r2 = tes_pair_distance_squared(d), inv_r = TES_RSQRT(r2);
        if (options->outputs & TES_POTENTIALS) {
            const double potential =
                tes_acting_charges(rule, r2, 1.0) * tes_split_short(&rule->split, r2, inv_r);
            force[i].x += potential * other.charge;
            reaction.x += potential * own.charge;
            continue;
        }
        const double qq = tes_acting_charges(rule, r2, own.charge * other.charge);
        const double sigma = with_lj ? lj[i].half_sigma + lj[slot].half_sigma : 0;
        const double depth = with_lj ? lj[i].root_depth * lj[slot].root_depth : 0;
        const double c6 = with_lj ? tes_lj_c6(lj[i].half_sigma, lj[slot].half_sigma, depth) : 0;
        double f_over_r = tes_coulomb_force(&rule->split, rule->split.terms, r2, inv_r, qq);
        if (depth != 0)
            f_over_r +=
                tes_lj_pair_force(&rule->lj, (int)rule->lj.form, r2, inv_r, sigma, depth, c6);
        const double impulse =
            with_lj && options->custom_type
                ? add_custom_forces(options,
                                    (int[]){options->custom_type[i], options->custom_type[slot]},
                                    r2, inv_r, &f_over_r, sum)
                : 0;
        tes_force_add(view->quantum, &force[i], tes_scale(f_over_r, d));
        reaction = tes_add_scaled(reaction, -f_over_r, d);
        if (options->outputs & TES_ENERGIES)
            sum->energy +=
                tes_pair_energy(rule, (int)rule->lj.form, r2, inv_r, qq, sigma, depth, c6);
        if (options->outputs & TES_VIRIALS)
            tes_add_pair_virial(rule, d,
                                tes_subtract(tes_lever_arm_at(options->lever_arm, i),
                                             tes_lever_arm_at(options->lever_arm, slot)),
                                r2, f_over_r, qq, sigma, depth, impulse, sum->tensors);
    }
    tes_force_add(view->quantum, &force[slot], reaction);
}

void tes_pairs_cpu(tes_backend *backend, const tes_view *view, const tes_pair_list *list,
                   const tes_pair_options *options)
{
    for (int number = 0; number < list->header->segments; number++) {
        const tes_segment *segment = &list->segment[number];
        const uint8_t *masks = tes_segment_masks(list, segment);
        const uint32_t *entry = tes_segment_outer(list, segment) + segment->inner_at;
        sums sum = {.interpreter = tes_interpreter_of(backend)};
        for (int k = 0; k < segment->inner_count; k++) {
            const tes_point other = point_of(view, list, entry[k]);
            unsigned mask = atoms_near(view, segment, other, options->rule.cutoff_squared.wide);
            if (k < segment->masked * TES_CHUNK)
                mask &= masks[k];
            else if (k < segment->inner_shell)
                mask &= (1U << segment->lj_atoms) - 1;
            add_entry_forces(view, options, first_slot(segment), mask,
                             tes_entry_slot(list, entry[k]), other, k < segment->inner_lj, &sum);
        }
        tes_add_pairs_to_sums(view, options, number, sum.energy, sum.tensors);
        if (options->custom_type && options->outputs & TES_ENERGIES)
            add_custom_sums(view, options, number, &sum);
    }
}
