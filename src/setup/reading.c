#include "setup/reading.h"

#include "setup/dialect.h"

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

tes_status tes_read_input(const tes_file *files, int file_count, const tes_options *options,
                          tes_input *input, tes_error *err)
{
    int recognised;
    const tes_dialect_id id = find_dialect(files, file_count, &recognised);
    if (options->restraint_positions && id != TES_GROMACS_DIALECT)
        return TES_FAIL(err, TES_EINPUT, "--restraint-positions needs GROMACS's files");
    return tes_dialect_of(id)->read(files, file_count, recognised, options, input, err);
}
