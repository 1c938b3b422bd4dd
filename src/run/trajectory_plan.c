#include "run/trajectory_plan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "io/selection/expression.h"

enum { DEFAULT_INTERVAL = 5000, LONGEST_NAME = 200 };

/* Users can name files of the formats before DUMP. */
enum { DCD, XTC, TRR, DUMP, FORMATS };
static const tes_trajectory_format *const FORMAT[FORMATS] = {&TES_DCD, &TES_XTC, &TES_TRR,
                                                             &TES_DUMP};

const tes_trajectory_format *tes_format_of(const tes_planned_file *file)
{
    return FORMAT[file->format];
}

/* The format that a name's ending shows. Any other ending counts as a dump's. */
static int format_named(const char *name)
{
    const char *ending = strrchr(name, '.');
    for (int k = 0; k < DUMP && ending; k++)
        if (strcasecmp(ending, FORMAT[k]->ending) == 0) return k;
    return DUMP;
}

/* Whether the options choose atoms. An --index may only supply the groups of other selections. */
static bool selects(const tes_trajectory_options *o)
{
    return o->select || o->index_group;
}

static bool shapes_frames(const tes_trajectory_options *o)
{
    return o->has_format || o->unwrapped || o->velocities || o->forces;
}

static tes_status check_named(const tes_trajectory_options *o, tes_error *err)
{
    const int format = format_named(o->name);
    if (format == DUMP || strchr(o->name, '/') || strlen(o->name) > LONGEST_NAME)
        return TES_FAIL(err, TES_EINPUT,
                        "--trajectory %.200s: give the name of a file in the run's folder, which "
                        "ends with .dcd, .xtc or .trr",
                        o->name);
    if (o->has_format)
        return TES_FAIL(err, TES_EINPUT,
                        "--trajectory-format does not go with --trajectory %s, whose ending gives "
                        "its format",
                        o->name);
    if ((o->velocities || o->forces) && format != TRR)
        return TES_FAIL(err, TES_EINPUT,
                        "--trajectory %s cannot hold velocities or forces; name a .trr file",
                        o->name);
    if (o->every == 0)
        return TES_FAIL(err, TES_EINPUT, "--trajectory %s does not go with --trajectory-every 0",
                        o->name);
    return TES_OK;
}

tes_status tes_check_trajectory_options(const tes_run_options *options, tes_error *err)
{
    const tes_record_options *records = &options->records;
    const tes_trajectory_options *first = records->trajectory;
    for (const tes_trajectory_options *o = first; o <= first + records->named; o++) {
        if (o->select && o->index_group)
            return TES_FAIL(err, TES_EINPUT, "give --select or --index-group, not both");
        if (o->name) TES_TRY(check_named(o, err));
    }
    const bool chooses = selects(first) || (first->index && !records->named);
    if (first->every == 0 && ((chooses && !options->topology) || first->xtc || first->unwrapped ||
                              first->velocities || first->forces))
        return TES_FAIL(err, TES_EINPUT,
                        "options for the trajectory do not go with --trajectory-every 0");
    return TES_OK;
}

tes_status tes_take_trajectory_defaults(const tes_run_defaults *given, tes_record_options *options,
                                        tes_error *err)
{
    tes_trajectory_options *first = options->trajectory;
    const bool is_asked_for = first->every >= 0 || selects(first) || shapes_frames(first) ||
                              (first->index && !options->named);
    int64_t usual = given->trajectory_every > 0 ? given->trajectory_every : DEFAULT_INTERVAL;
    if (given->trajectories && given->trajectory[0].every) usual = given->trajectory[0].every;
    if (first->every < 0) {
        const bool has_others = options->named || given->trajectories;
        const bool is_off = is_asked_for ? false
                            : has_others ? given->trajectories || given->trajectory_every <= 0
                                         : given->trajectory_every == 0;
        first->every = is_off ? 0 : usual;
    }
    for (int k = 1; k <= options->named; k++)
        if (first[k].every < 0) first[k].every = first->every ? first->every : usual;
    for (int k = 0;
         k < tes_min(given->trajectories, TES_COUNT_OF(given->trajectory)) && !is_asked_for; k++) {
        if (options->named + 1 == TES_MOST_TRAJECTORIES)
            return TES_FAIL(err, TES_EINPUT,
                            "with those of the input, the trajectories are past the limit of %d",
                            TES_MOST_TRAJECTORIES - 1);
        tes_trajectory_options *own = &first[++options->named];
        *own = given->trajectory[k];
        if (own->ranges)
            own->ranges = tes_duplicate(own->ranges, own->range_count, sizeof *own->ranges);
    }
    return TES_OK;
}

void tes_free_trajectory_ranges(tes_record_options *options)
{
    for (int k = 0; k <= options->named; k++) free((void *)options->trajectory[k].ranges);
}

/* The engine keeps the State's box for a System without nonbonded forces, used or not. */
bool tes_frames_have_box(const tes_model *model)
{
    bool is_used = model->nb_sets > 0 || model->controls.barostat.kind != TES_NO_BAROSTAT ||
                   tes_model_copy_count(model) > 1;
    for (int k = 0; k < model->force_count; k++) is_used |= model->forces[k].has_periodic_terms;
    return is_used && !model->is_open;
}

static tes_status check_topology(const tes_model *model, const char *path,
                                 tes_structure_file *topology, tes_error *err)
{
    TES_TRY(tes_check_structure(path, topology, err));
    const int64_t per_copy = tes_model_atoms_per_copy(model);
    if (topology->atoms == model->atoms || topology->atoms == per_copy) return TES_OK;
    return TES_FAIL(err, TES_EINPUT,
                    "%s has %" PRId64 " atoms, but the run has %" PRId64
                    " particles%s; --topology takes a PDB, gro or mmCIF file with a line for each, "
                    "virtual sites included",
                    path, topology->atoms, per_copy,
                    per_copy < model->atoms ? " in each copy" : "");
}

/* `serves_others` says that other selections have named groups of the options' own --index. */
static tes_status choose_atoms(const tes_model *model, const tes_trajectory_options *o,
                               bool serves_others, tes_selection_scope *scope,
                               tes_selection *selection, tes_error *err)
{
    const bool takes_file = o->index && !serves_others;
    if (o->select) {
        TES_TRY(tes_parse_selection(o->select, scope, selection, err));
        if (takes_file && !scope->uses_index)
            return TES_FAIL(err, TES_EINPUT,
                            "--select names no group of %s; give --select or --index, not both",
                            o->index);
    } else if (o->index_group || takes_file) {
        if (!scope->index.path) return TES_FAIL(err, TES_EINPUT, "--index-group needs --index");
        *selection = tes_select_none(model->atoms);
        TES_TRY(tes_read_index(&scope->index, o->index_group, selection, NULL, err));
        scope->uses_index = true;
    } else if (o->ranges) {
        *selection = tes_select_none(model->atoms);
        for (int64_t k = 0; k < o->range_count; k++) tes_selection_add(selection, o->ranges[k]);
        tes_selection_repeat(selection, tes_model_atoms_per_copy(model));
    } else {
        *selection = tes_select_all(model->atoms);
        return TES_OK;
    }
    tes_selection_finish(selection);
    if (selection->count > 0) return TES_OK;
    return TES_FAIL(err, TES_EINPUT, "%s: no particle is selected",
                    o->select   ? "--select"
                    : o->ranges ? o->name
                                : scope->index.path);
}

/* The default trajectory comes last, since its --index may be meant for the others. */
static tes_status choose_all_atoms(const tes_model *model, const tes_record_options *options,
                                   tes_trajectory_plan *plan, tes_error *err)
{
    const tes_trajectory_options *first = options->trajectory;
    const tes_index_file common =
        first->index ? (tes_index_file){first->index, model->atoms} : tes_input_index(model);
    const tes_name_source names =
        plan->topology.path ? tes_names_in(&plan->topology) : tes_input_names(model);
    bool is_common_used = false;
    plan->selections = options->named + 1;
    for (int k = options->named; k >= 0; k--) {
        const tes_trajectory_options *o = first + k;
        tes_selection_scope scope = {model->atoms,
                                     o->index ? (tes_index_file){o->index, model->atoms} : common,
                                     names, false};
        if (k == 0 && o->index && options->named && !o->every && !selects(o) && !is_common_used)
            return TES_FAIL(err, TES_EINPUT, "no --select or --index-group names a group of %s",
                            o->index);
        TES_TRY(choose_atoms(model, o, k == 0 && is_common_used, &scope, &plan->selection[k], err));
        is_common_used |= scope.uses_index && !o->index;
    }
    return TES_OK;
}

static tes_planned_file *add_file(const tes_model *model, const tes_trajectory_options *o,
                                  int selection, int format, tes_trajectory_plan *plan)
{
    const bool wraps = !o->unwrapped && tes_frames_have_box(model);
    tes_planned_file *file = &plan->file[plan->files++];
    *file = (tes_planned_file){
        .format = format,
        .selection = selection,
        .part = {{1U << (wraps ? TES_WRAPPED_POSITIONS : TES_POSITIONS), o->every}},
        .precision = o->precision,
        .is_unwrapped = o->unwrapped};
    snprintf(file->name, sizeof file->name, "%s%s", o->name ? o->name : TES_DEFAULT_TRAJECTORY,
             o->name ? "" : FORMAT[format]->ending);
    return file;
}

static void add_vectors(const tes_full_trajectory *full, const tes_trajectory_options *o,
                        tes_planned_file *file)
{
    if (full->fields) file->part[0].fields = full->fields;
    file->part[1].fields = full->velocity_fields;
    file->part[1].every = o->velocities ? o->every : o->velocities_every;
    file->part[2].fields = full->force_fields;
    file->part[2].every = o->forces ? o->every : o->forces_every;
}

static void add_files(const tes_model *model, const tes_record_options *options,
                      tes_trajectory_plan *plan)
{
    const tes_full_trajectory *full = &tes_run_formats_of(model->dialect)->full_trajectory;
    const tes_trajectory_options *o = options->trajectory;
    if (o->every) add_file(model, o, 0, o->xtc ? XTC : DCD, plan);
    if (o->every && (o->velocities || o->forces || full->is_always_written))
        add_vectors(full, o, add_file(model, o, 0, format_named(full->format->ending), plan));
    for (int k = 1; k <= options->named; k++) {
        tes_planned_file *file = add_file(model, o + k, k, format_named(o[k].name), plan);
        if (file->format == TRR) add_vectors(full, o + k, file);
    }
}

static tes_status check_file(const tes_trajectory_plan *plan, const tes_planned_file *file,
                             tes_error *err)
{
    for (const tes_planned_file *other = plan->file; other < file; other++)
        if (strcasecmp(other->name, file->name) == 0)
            return TES_FAIL(err, TES_EINPUT, "two trajectories have the name %s", file->name);
    const int64_t most = tes_format_of(file)->most_atoms;
    if (plan->selection[file->selection].count <= most) return TES_OK;
    return TES_FAIL(err, TES_EINPUT,
                    "%s holds at most %" PRId64 " atoms; give --select, or --trajectory-every 0",
                    file->name, most);
}

tes_status tes_plan_trajectories(const tes_model *model, const tes_run_options *options,
                                 tes_trajectory_plan *plan, tes_error *err)
{
    if (options->topology) TES_TRY(check_topology(model, options->topology, &plan->topology, err));
    TES_TRY(choose_all_atoms(model, &options->records, plan, err));
    add_files(model, &options->records, plan);
    for (int k = 0; k < plan->files; k++) TES_TRY(check_file(plan, &plan->file[k], err));
    return TES_OK;
}

void tes_broadcast_trajectory_plan(MPI_Comm comm, tes_trajectory_plan *plan)
{
    tes_broadcast(comm, plan, offsetof(tes_trajectory_plan, topology));
    for (tes_selection *s = plan->selection; s < plan->selection + plan->selections; s++) {
        if (!s->bits) continue;
        if (tes_rank(comm) != 0) {
            s->bits = tes_allocate((size_t)s->words, sizeof *s->bits);
            s->before = tes_allocate((size_t)s->words, sizeof *s->before);
        }
        tes_broadcast(comm, s->bits, (size_t)s->words * sizeof *s->bits);
        tes_broadcast(comm, s->before, (size_t)s->words * sizeof *s->before);
    }
}

void tes_trajectory_plan_free(tes_trajectory_plan *plan)
{
    for (int k = 0; k < plan->selections; k++) tes_selection_free(&plan->selection[k]);
}

bool tes_topology_name(const tes_trajectory_plan *plan, const tes_record_options *options,
                       int selection, char name[TES_NAME_BYTES])
{
    const tes_trajectory_options *o = &options->trajectory[selection];
    if (!plan->topology.path || (!o->name && !o->every && options->named && !selects(o)))
        return false;
    snprintf(name, TES_NAME_BYTES, "%s%s", o->name ? o->name : "topology", plan->topology.ending);
    return true;
}
