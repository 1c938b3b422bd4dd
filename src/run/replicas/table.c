#include "run/replicas/table.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "decomp/mpi/collective.h"
#include "setup/notices.h"
#include "setup/schedules.h"

#define FAIL_IN_NAMES(format, ...) TES_FAIL_AT(table, table->cells.lines.at[0], format, __VA_ARGS__)
#define FAIL_IN_ROW(row, format, ...) \
    TES_FAIL_AT(table, table->cells.lines.at[1 + (row)], format, __VA_ARGS__)

static const char *const SPECIAL_NAMES[TES_SPECIAL_COLUMNS] = {"temperature", "pressure", "seed"};

/* A double holds every whole number up to this. */
static const double LARGEST_SEED = 0x1p53 - 1;

tes_status tes_check_replica_options(const tes_replica_options *options, tes_error *err)
{
    if (options->has_exchange_kind && !options->exchange_every)
        return TES_FAIL(err, TES_EINPUT, "--exchange needs --exchange-every");
    if (options->exchange_every && !options->table)
        return TES_FAIL(err, TES_EINPUT,
                        "--exchange-every needs --replicas with a table of the states to exchange");
    return TES_OK;
}

static void *share_items(MPI_Comm comm, void *items, int64_t *count, size_t size)
{
    tes_broadcast(comm, count, sizeof *count);
    if (tes_rank(comm) != 0) items = tes_allocate((size_t)*count, size);
    if (*count > 0) tes_broadcast(comm, items, (size_t)*count * size);
    return items;
}

#define SHARE(comm, array)                                                           \
    ((array).at = share_items(comm, (array).at, &(array).count, sizeof *(array).at), \
     (array).capacity = (array).count)

/* A relative path starts at the table's folder, so that the two can move together. */
static char *path_beside(const char *table, const char *name)
{
    const char *slash = strrchr(table, '/');
    const int folder = *name == '/' || !slash ? 0 : (int)(slash + 1 - table);
    const size_t bytes = (size_t)folder + strlen(name) + 1;
    char *path = tes_allocate(bytes, 1);
    snprintf(path, bytes, "%.*s%s", folder, table, name);
    return path;
}

static void find_state_files(tes_replica_table *table)
{
    const char *name = table->cells.paths.at;
    if (table->cells.paths.count == 0) return;
    table->state_file = (char **)tes_allocate((size_t)table->rows, sizeof *table->state_file);
    for (int row = 0; row < table->rows; row++, name += strlen(name) + 1)
        table->state_file[row] = path_beside(table->path, name);
}

static int special_column_named(const char *name)
{
    for (int k = 0; k < TES_SPECIAL_COLUMNS; k++)
        if (strcasecmp(name, SPECIAL_NAMES[k]) == 0) return k;
    return -1;
}

static void forget_special_columns(tes_replica_table *table)
{
    for (int k = 0; k < TES_SPECIAL_COLUMNS; k++) table->special[k] = -1;
}

tes_status tes_replica_table_read(MPI_Comm comm, const tes_replica_options *options,
                                  tes_replica_table *table, tes_error *err)
{
    *table = (tes_replica_table){.path = options->table, .rows = options->count};
    forget_special_columns(table);
    if (!table->path) return TES_OK;
    tes_named_table *cells = &table->cells;
    TES_TRY(TES_ON_ROOT(comm, tes_read_named_table(table->path, cells, err), err));
    SHARE(comm, cells->names);
    SHARE(comm, cells->values);
    SHARE(comm, cells->paths);
    SHARE(comm, cells->lines);
    table->rows = (int)cells->lines.count - 1;
    find_state_files(table);
    for (int column = 0; column < cells->names.count; column++) {
        const int special = special_column_named(cells->names.at[column].name);
        if (special >= 0) table->special[special] = column;
    }
    return TES_OK;
}

double tes_replica_cell(const tes_replica_table *table, int row, int column)
{
    return table->cells.values.at[row * table->cells.names.count + column];
}

double tes_replica_value(const tes_replica_table *table, int row, tes_special_column column,
                         double otherwise)
{
    const int place = table->special[column];
    return place < 0 ? otherwise : tes_replica_cell(table, row, place);
}

bool tes_table_has_states(const tes_replica_table *table)
{
    return table->parameters.count > 0 || table->special[TES_TEMPERATURE_COLUMN] >= 0 ||
           table->special[TES_PRESSURE_COLUMN] >= 0;
}

static tes_status check_parameter(const tes_replica_table *table, const tes_system *system,
                                  const tes_options *options, int index, tes_error *err)
{
    const char *name = system->parameters.at[index].name;
    if (tes_is_control(&system->controls, index))
        return FAIL_IN_NAMES("%s steers a thermostat or a barostat; of those settings, a table can "
                             "have the columns temperature and pressure",
                             name);
    if (tes_find_parameter(&options->parameters, name) >= 0 || tes_find_ramp(options, name))
        return FAIL_IN_NAMES("%s is also given by --set or --schedule", name);
    if (special_column_named(name) >= 0)
        tes_note(options->notices,
                 "%s: %s is the System's global parameter; in other letter case, it would be the "
                 "replicas' own",
                 table->path, name);
    return TES_OK;
}

/* A global parameter's name comes first, as for --schedule. */
static tes_status match_column(tes_replica_table *table, const tes_system *system,
                               const tes_options *options, int column, tes_error *err)
{
    const tes_parameter *named = &table->cells.names.at[column];
    const int index = tes_find_parameter(&system->parameters, named->name),
              special = special_column_named(named->name);
    if (index >= 0) {
        TES_APPEND(table->parameters, *named);
        return check_parameter(table, system, options, index, err);
    }
    if (special < 0)
        return FAIL_IN_NAMES("the System has no global parameter \"%.64s\"; the first line must "
                             "name those, or temperature, pressure, seed or " TES_PATH_COLUMN,
                             named->name);
    if (table->special[special] >= 0) return FAIL_IN_NAMES("%s is named twice", named->name);
    table->special[special] = column;
    const bool is_given[] = {options->has_temperature, options->has_pressure, options->has_seed};
    return is_given[special]
               ? FAIL_IN_NAMES("%s is also given by --%s", named->name, SPECIAL_NAMES[special])
               : TES_OK;
}

static tes_status check_row(const tes_replica_table *table, int row, tes_error *err)
{
    const double temperature = tes_replica_value(table, row, TES_TEMPERATURE_COLUMN, 1),
                 seed = tes_replica_value(table, row, TES_SEED_COLUMN, 1);
    if (temperature <= 0)
        return FAIL_IN_ROW(row, "the temperature of %g K must be above 0", temperature);
    if (seed < 1 || seed > LARGEST_SEED || seed != floor(seed))
        return FAIL_IN_ROW(row, "a seed must be a whole number from 1 to %.0f", LARGEST_SEED);
    return TES_OK;
}

static tes_status match(tes_replica_table *table, const tes_system *system,
                        const tes_options *options, tes_error *err)
{
    forget_special_columns(table);
    for (int column = 0; column < table->cells.names.count; column++)
        TES_TRY(match_column(table, system, options, column, err));
    for (int row = 0; row < table->rows; row++) TES_TRY(check_row(table, row, err));
    return TES_OK;
}

tes_status tes_replica_table_match(MPI_Comm comm, tes_replica_table *table,
                                   const tes_system *system, const tes_options *options,
                                   tes_error *err)
{
    TES_TRY(TES_ON_ROOT(comm, match(table, system, options, err), err));
    tes_broadcast(comm, table->special, sizeof table->special);
    SHARE(comm, table->parameters);
    return TES_OK;
}

void tes_replica_table_free(tes_replica_table *table)
{
    for (int row = 0; table->state_file && row < table->rows; row++) free(table->state_file[row]);
    free((void *)table->state_file);
    tes_named_table_free(&table->cells);
    free(table->parameters.at);
}
