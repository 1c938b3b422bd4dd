#include "setup/reading.h"

#include "decomp/mpi/collective.h"
#include "io/checkpoint/stage.h"
#include "io/checkpoint/together.h"
#include "setup/dialect.h"
#include "setup/survey.h"

/* GROMACS's files are known by their names, so they are sought before any file's content is tried.
 */
static tes_dialect_id find_dialect(const tes_file *files, int file_count, int *recognised)
{
    for (int id = TES_DIALECTS - 1; id > TES_OPENMM_DIALECT; id--)
        for (*recognised = 0; *recognised < file_count; ++*recognised)
            if (tes_dialect_of((tes_dialect_id)id)->recognises(&files[*recognised]))
                return (tes_dialect_id)id;
    *recognised = 0;
    return TES_OPENMM_DIALECT;
}

static tes_status read_dialect(const tes_file *files, int file_count, const tes_options *options,
                               tes_input *input, tes_error *err)
{
    int recognised;
    const tes_dialect_id id = find_dialect(files, file_count, &recognised);
    if (options->restraint_positions && id != TES_GROMACS_DIALECT)
        return TES_FAIL(err, TES_EINPUT, "--restraint-positions needs GROMACS's files");
    input->activity = options->activity;
    tes_activity_begin(options->activity, "reading the input");
    return tes_dialect_of(id)->read(files, file_count, recognised, options, input, err);
}

/* The checkpoint that is to be the State, or NULL. */
static const char *find_checkpoint(const tes_file *files, int file_count)
{
    for (int k = 0; k < file_count; k++)
        if (tes_is_checkpoint(&files[k])) return files[k].name;
    return NULL;
}

tes_status tes_read_input(const tes_file *files, int file_count, const tes_options *options,
                          tes_input *input, tes_error *err)
{
    const char *path = find_checkpoint(files, file_count);
    tes_checkpoint_reader reader = {0};
    tes_status status = path ? tes_checkpoint_open(&reader, path, err) : TES_OK;
    tes_checkpoint_close(&reader);
    if (status == TES_OK) status = read_dialect(files, file_count, options, input, err);
    tes_activity_end(options->activity);
    return status;
}

static tes_status check_checkpoint(MPI_Comm comm, const char *path, tes_activity *activity,
                                   tes_error *err)
{
    bool is_given = path != NULL;
    tes_broadcast(comm, &is_given, sizeof is_given);
    if (!is_given) return TES_OK;
    tes_activity_begin(activity, "checking %s", path ? path : "");
    tes_checkpoint_reader reader;
    const tes_status status = tes_checkpoint_open_together(comm, &reader, path, err);
    tes_checkpoint_close(&reader);
    return tes_agree(comm, status, err);
}

tes_status tes_load_input(MPI_Comm comm, const tes_file *files, int file_count,
                          const tes_options *options, tes_input *input, tes_error *err)
{
    tes_options own = *options;
    own.takes_repeats = true;
    const char *path = tes_rank(comm) == 0 ? find_checkpoint(files, file_count) : NULL;
    tes_status status = check_checkpoint(comm, path, options->activity, err);
    if (status == TES_OK)
        status = TES_ON_ROOT(comm, read_dialect(files, file_count, &own, input, err), err);
    if (status == TES_OK) status = tes_survey_input(comm, options, input, err);
    tes_activity_end(options->activity);
    return status;
}
