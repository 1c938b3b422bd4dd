#include "setup/plugins.h"

#include <ctype.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "decomp/mpi/collective.h"
#include "setup/dialect.h"
#include "setup/plumed/plumed.h"
#include "setup/step_record.h"

#define FAIL(plugin, format, ...) \
    TES_FAIL(err, TES_EINPUT, "the plug-in %s " format, (plugin)->name, __VA_ARGS__)

void tes_note_failure(const char *name, tes_status status, tes_error *reported, tes_error *err)
{
    if (status == TES_OK || err->status != TES_OK) return;
    reported->message[sizeof reported->message - 1] = '\0';
    const bool is_known = status >= TES_EINPUT && status <= TES_EDEVICE;
    tes_error_set(err, is_known ? status : TES_EINPUT, "the plug-in %.900s: %s", name,
                  *reported->message ? reported->message : "it has failed, and gives no reason");
}

/* A plug-in's library is never unloaded, since CUDA holds on to its kernels. */
static tes_status open_library(tes_plugin_entry *entry, tes_error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", strchr(entry->path, '/') ? "" : "./", entry->path);
    void *library = dlopen(path, RTLD_NOW | RTLD_NODELETE);
    if (!library) return TES_FAIL(err, TES_EINPUT, "--plugin: %s", dlerror());
    tes_status (*open_plugin)(const char *, const tes_plugin **, tes_error *);
    *(void **)&open_plugin = dlsym(library, "tes_plugin_open");
    dlclose(library);
    if (!open_plugin)
        return TES_FAIL(err, TES_EINPUT, "%.900s is no plug-in: it lacks tes_plugin_open", path);
    tes_error reported = {0};
    const tes_plugin *plugin = NULL;
    const tes_status status =
        open_plugin(entry->arguments ? entry->arguments : "", &plugin, &reported);
    err->status = TES_OK;
    tes_note_failure(entry->path, status == TES_OK && !plugin ? TES_EINPUT : status, &reported,
                     err);
    if (err->status == TES_OK) entry->plugin = plugin;
    return err->status;
}

static bool is_name(const char *text)
{
    size_t length = 0;
    while (text && text[length] && !iscntrl((unsigned char)text[length])) length++;
    return length > 0 && length < TES_NAME_BYTES && !text[length];
}

static bool is_of_known_version(const tes_plugin *plugin)
{
    return plugin->version >= 1 && plugin->version <= TES_PLUGIN_VERSION;
}

static tes_status check(const tes_plugin_entry *entry, tes_error *err)
{
    const tes_plugin *plugin = entry->plugin;
    const char *origin = entry->path ? entry->path : "a plug-in";
    if (!is_of_known_version(plugin))
        return TES_FAIL(err, TES_EINPUT,
                        "%.900s is for version %d of the plug-in interface, and this Tessera has 1 "
                        "to %d",
                        origin, plugin->version, TES_PLUGIN_VERSION);
    if (!is_name(plugin->name))
        return TES_FAIL(err, TES_EINPUT, "%.900s needs a name, of one line and under %d bytes",
                        origin, TES_NAME_BYTES);
    if (plugin->fields & ~(unsigned)(TES_FIELDS_READ | TES_FIELDS_ADDED) ||
        plugin->energy_fields & ~(unsigned)TES_FIELDS_READ)
        return FAIL(plugin, "%s", "asks for a field that is not known");
    if (plugin->calling < TES_CALL_ALWAYS ||
        plugin->calling > (plugin->version > 1 ? TES_CALL_ONCE : TES_CALL_ON_HOST))
        return FAIL(plugin, "has the calling %d, which is not known", plugin->calling);
    if (plugin->calling == TES_CALL_ONCE &&
        (plugin->fields | plugin->energy_fields) & (TES_FIELD_ORIENTATIONS | TES_FIELD_TORQUES))
        return FAIL(plugin, "asks for %s, which TES_CALL_ONCE does not give",
                    plugin->fields & TES_FIELD_TORQUES ? "torques" : "orientations");
    if (plugin->group < 0 || plugin->group >= TES_FORCE_GROUPS)
        return FAIL(plugin, "is in force group %d, and they go from 0 to 31", plugin->group);
    if (!plugin->apply || !plugin->save != !plugin->load)
        return FAIL(plugin, "needs %s", plugin->apply ? "both save and load, or neither" : "apply");
    return TES_OK;
}

tes_status tes_plugins_open(tes_plugins *plugins, MPI_Comm comm, tes_error *err)
{
    if (plugins->plumed.log && !plugins->plumed.input)
        return TES_FAIL(err, TES_EINPUT, "--plumed-log needs --plumed");
    tes_status status = TES_OK;
    for (int64_t k = 0; k < plugins->entries.count && status == TES_OK; k++) {
        tes_plugin_entry *entry = &plugins->entries.at[k];
        if (entry->path) status = open_library(entry, err);
        if (entry->is_plumed)
            status = tes_plumed_open(&plugins->plumed, tes_rank(comm) == 0, entry, err);
        if (status == TES_OK) status = check(entry, err);
        if (status == TES_OK && entry->plugin->calling == TES_CALL_ONCE && tes_rank(comm) == 0)
            entry->record = tes_step_record_create(entry->plugin);
    }
    if (plugins->entries.count > 0) MPI_Comm_dup(comm, &plugins->comm);
    plugins->is_open = plugins->entries.count > 0;
    return tes_agree(comm, status, err);
}

void tes_plugins_close(tes_plugins *plugins)
{
    for (int64_t k = 0; k < plugins->entries.count; k++) {
        const tes_plugin_entry *entry = &plugins->entries.at[k];
        const tes_plugin *plugin = entry->plugin;
        tes_step_record_destroy(entry->record);
        if ((entry->path || entry->is_plumed) && plugin && is_of_known_version(plugin) &&
            plugin->close)
            plugin->close(plugin->data);
    }
    if (plugins->is_open) MPI_Comm_free(&plugins->comm);
    free(plugins->entries.at);
    *plugins = (tes_plugins){0};
}

bool tes_plugin_adds(const tes_plugin *plugin)
{
    return plugin->fields & TES_FIELDS_ADDED;
}

static tes_status check_needs(const tes_plugin_entry *entry, const tes_options *options,
                              const tes_input *input, tes_error *err)
{
    const tes_plugin *plugin = entry->plugin;
    if (entry->is_plumed) return tes_plumed_take_input(plugin, options, input, err);
    const unsigned fields = plugin->fields | plugin->energy_fields;
    const tes_barostat *barostat = &input->system.controls.barostat;
    const bool has_barostat = options->dynamics && barostat->kind != TES_NO_BAROSTAT;
    if (fields & (TES_FIELD_ORIENTATIONS | TES_FIELD_TORQUES) &&
        !tes_dialect_of(input->dialect)->has_rotation)
        return FAIL(plugin, "asks for %s, which only the rigid ellipsoids of a LAMMPS script have",
                    fields & TES_FIELD_TORQUES ? "torques" : "orientations");
    if (fields & TES_FIELD_CHARGES && input->system.nb_sets == 0)
        return FAIL(plugin, "asks for charges, but %s has no NonbondedForce", input->system.path);
    if (fields & (TES_FIELD_MASSES | TES_FIELD_VELOCITIES) && options->minimizes)
        return FAIL(plugin, "asks for %s, which minimize does not have",
                    fields & TES_FIELD_MASSES ? "masses" : "velocities");
    if (!(fields & TES_FIELD_FORCES)) return TES_OK;
    if (!(fields & TES_FIELD_ENERGIES) &&
        (options->minimizes || (has_barostat && !barostat->rescales)))
        return FAIL(plugin, "adds forces but no energies, which %s needs",
                    options->minimizes ? "minimize" : "a Monte Carlo barostat");
    if (!(fields & TES_FIELD_VIRIALS) && has_barostat && barostat->rescales)
        return FAIL(plugin, "adds forces but no virials, which %s needs", "--barostat rescale");
    return TES_OK;
}

/* A collective variable is evaluated before the step has begun on the device. */
static tes_status check_variable(const tes_options *options, const tes_system *system,
                                 const tes_force *force, tes_error *err)
{
    if (force->plugin > tes_plugin_count(options->plugins))
        return TES_FAIL_AT(
            system, force->line,
            "the collective variable %s needs plug-in %d, counted from 0, but %d are loaded",
            force->name, force->plugin - 1, (int)tes_plugin_count(options->plugins));
    const tes_plugin *plugin = options->plugins->entries.at[force->plugin - 1].plugin;
    if (plugin->fields & TES_FIELD_ENERGIES && plugin->calling != TES_CALL_TO_RECORD &&
        plugin->calling <= TES_CALL_ON_HOST &&
        !((plugin->fields | plugin->energy_fields) & (TES_FIELD_VELOCITIES | TES_FIELD_INSTANT)))
        return TES_OK;
    return FAIL(plugin,
                "cannot be the collective variable %s: it must add energies, be called at each "
                "evaluation, and ask for neither velocities nor the instant",
                force->name);
}

tes_status tes_plugins_add_to_system(const tes_options *options, tes_input *input, tes_error *err)
{
    for (int64_t k = 0; k < input->system.forces.count; k++)
        if (input->system.forces.at[k].plugin)
            TES_TRY(check_variable(options, &input->system, &input->system.forces.at[k], err));
    for (int64_t k = 0; k < tes_plugin_count(options->plugins); k++) {
        const tes_plugin *plugin = options->plugins->entries.at[k].plugin;
        TES_TRY(check_needs(&options->plugins->entries.at[k], options, input, err));
        tes_force force = {.type = "PluginForce", .group = plugin->group};
        snprintf(force.name, sizeof force.name, "%s", plugin->name);
        if (tes_plugin_adds(plugin)) TES_APPEND(input->system.forces, force);
    }
    return TES_OK;
}

typedef tes_status call(const tes_plugin_entry *entry, int64_t number, void *context,
                        tes_error *reported);

static call review;

/* Calls every plug-in even after a failure, since other ranks may be waiting in a later one. */
static tes_status call_each(const tes_plugins *plugins, call *one, void *context, tes_error *err)
{
    if (tes_plugin_count(plugins) == 0) return TES_OK;
    err->status = TES_OK;
    for (int64_t k = 0; k < plugins->entries.count; k++) {
        const tes_plugin_entry *entry = &plugins->entries.at[k];
        tes_error reported = {0};
        const tes_status status = one(entry, k, context, &reported);
        const bool stops = status == TES_STOPPED && one == review && err->status == TES_OK;
        tes_note_failure(entry->plugin->name, status, &reported, err);
        if (stops) err->status = TES_STOPPED;
    }
    return tes_agree(plugins->comm, err->status, err);
}

static tes_status start(const tes_plugin_entry *entry, TES_UNUSED int64_t number, void *host,
                        tes_error *reported)
{
    const tes_plugin *plugin = entry->plugin;
    return plugin->start ? plugin->start(plugin->data, host, reported) : TES_OK;
}

static double held_temperature(const tes_model *model, const tes_integrator *integrator)
{
    const tes_collisions *collisions = &model->controls.collisions;
    if (integrator->annealing.points) return 0;
    const double held =
        collisions->exists ? collisions->temperature.value : integrator->temperature;
    return fmax(held, 0) / tes_units_of(model->units).temperature;
}

tes_status tes_plugins_start(tes_plugins *plugins, const tes_model *model,
                             const tes_integrator *integrator, int gpu, tes_error *err)
{
    if (tes_plugin_count(plugins) == 0 || plugins->has_started) return TES_OK;
    plugins->has_started = true;
    tes_host host = {.particles = model->atoms,
                     .rank = tes_rank(plugins->comm),
                     .ranks = tes_rank_count(plugins->comm),
                     .communicator = MPI_Comm_c2f(plugins->comm),
                     .gpu = gpu,
                     .step_size = integrator->dt,
                     .temperature = held_temperature(model, integrator)};
    return call_each(plugins, start, &host, err);
}

static tes_status review(const tes_plugin_entry *entry, TES_UNUSED int64_t number, void *step,
                         tes_error *reported)
{
    const tes_plugin *plugin = entry->plugin;
    if (entry->record) tes_step_record_review(entry->record, *(int64_t *)step);
    return plugin->review ? plugin->review(plugin->data, *(int64_t *)step, reported) : TES_OK;
}

tes_status tes_plugins_review(const tes_plugins *plugins, int64_t step, tes_error *err)
{
    return call_each(plugins, review, &step, err);
}

/* A step record's bytes come before the plug-in's own. */
static tes_status save(const tes_plugin_entry *entry, int64_t number, void *sections,
                       tes_error *reported)
{
    const tes_plugin *plugin = entry->plugin;
    const void *bytes = NULL;
    size_t count = 0;
    if (entry->record) TES_TRY(tes_step_record_take_measured(entry->record, reported));
    if (plugin->save) TES_TRY(plugin->save(plugin->data, &bytes, &count, reported));
    tes_bytes all = {0};
    if (entry->record) tes_step_record_save(entry->record, &all);
    tes_put_bytes(&all, bytes, count);
    tes_section_add(sections, TES_PLUGIN_SECTION + number, all.at, (size_t)all.count);
    free(all.at);
    return TES_OK;
}

tes_status tes_plugins_save(const tes_plugins *plugins, tes_sections *sections, tes_error *err)
{
    return call_each(plugins, save, sections, err);
}

static tes_status load(const tes_plugin_entry *entry, int64_t number, void *sections,
                       tes_error *reported)
{
    const tes_plugin *plugin = entry->plugin;
    tes_byte_reader saved = {0};
    saved.at = tes_section_find(sections, TES_PLUGIN_SECTION + number, &saved.left);
    if (plugin->calling == TES_CALL_ONCE && !tes_step_record_load(entry->record, &saved))
        return TES_FAIL(reported, TES_EINPUT, "its part of the checkpoint is damaged");
    return plugin->load ? plugin->load(plugin->data, saved.at, saved.left, reported) : TES_OK;
}

tes_status tes_plugins_load(const tes_plugins *plugins, tes_sections *sections, tes_error *err)
{
    return call_each(plugins, load, sections, err);
}
