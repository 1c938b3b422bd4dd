#include "engine/folder.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "io/trajectory.h"

const char TES_LOG[] = "run.log", TES_TABLE[] = "energy.csv", TES_TOPOLOGY[] = "topology.pdb",
           TES_CHECKPOINT[] = "checkpoint", TES_PREVIOUS_CHECKPOINT[] = "checkpoint.previous",
           TES_DAMAGED_CHECKPOINT[] = "checkpoint.damaged";

/* The ranks of a killed mpirun take a moment to go. */
enum { LOCK_TRIES = 30, MICROSECONDS_BETWEEN = 100000 };

tes_state_names tes_state_names_of(bool is_lammps)
{
    return is_lammps ? (tes_state_names){"final.data", "final.previous.data", "last-good.data"}
                     : (tes_state_names){"final.xml", "final.previous.xml", "last-good.xml"};
}

static bool is_held_elsewhere(tes_folder *folder)
{
    for (int tries = 0; flock(fileno(folder->lock), LOCK_EX | LOCK_NB) != 0; tries++) {
        folder->is_unguarded = errno != EWOULDBLOCK;
        if (folder->is_unguarded || tries == LOCK_TRIES) return !folder->is_unguarded;
        usleep(MICROSECONDS_BETWEEN);
    }
    return false;
}

/* The lock is the kernel's, and so ends with its job. The file only tells who has it. */
static tes_status lock(tes_folder *folder, tes_error *err)
{
    tes_output output = {0};
    const tes_status status = tes_output_reopen(&output, folder->path, "lock", -1, err);
    folder->lock = output.file;
    TES_TRY(status);
    char holder[TES_NAME_BYTES] = "";
    if (fseeko(folder->lock, 0, SEEK_SET) != 0) return tes_cannot_write(output.path, err);
    if (is_held_elsewhere(folder))
        return TES_FAIL(
            err, TES_EINPUT,
            "another job is running in %s (%s); wait for it, or choose another folder with --out",
            folder->path, fscanf(folder->lock, "%200[^\n]", holder) == 1 ? holder : "unknown");
    gethostname(holder, sizeof holder - 1);
    if (ftruncate(fileno(folder->lock), 0) != 0) return tes_cannot_write(output.path, err);
    fprintf(folder->lock, "process %ld on %s\n", (long)getpid(), holder);
    return tes_output_flush(&output, err);
}

static tes_status open_checkpoint(const tes_folder *folder, const char *name,
                                  tes_checkpoint_reader *reader, tes_error *err)
{
    char path[PATH_MAX];
    tes_join_path(path, folder->path, name);
    if (tes_file_exists(folder->path, name)) return tes_checkpoint_open(reader, path, err);
    reader->is_damaged = true;
    return TES_FAIL(err, TES_EINPUT, "%.900s is missing", path);
}

tes_status tes_folder_open(tes_folder *folder, tes_error *err)
{
    if (!tes_file_exists(folder->path, TES_CHECKPOINT) &&
        !tes_file_exists(folder->path, TES_PREVIOUS_CHECKPOINT))
        return TES_OK;
    TES_TRY(lock(folder, err));
    const tes_status status = open_checkpoint(folder, TES_CHECKPOINT, &folder->saved, err);
    if (status == TES_OK || !folder->saved.is_damaged) return status;

    folder->damage = *err;
    tes_checkpoint_close(&folder->saved);
    tes_error second;
    if (open_checkpoint(folder, TES_PREVIOUS_CHECKPOINT, &folder->saved, &second) == TES_OK)
        return TES_OK;
    tes_error_add(err, ", and %s; restore one from a backup, or choose another folder with --out",
                  second.message);
    return status;
}

bool tes_folder_step_back(tes_folder *folder, int64_t steps)
{
    tes_checkpoint_reader other = {0};
    const tes_checkpoint *newest = &folder->saved.head;
    const bool fits =
        open_checkpoint(folder, TES_PREVIOUS_CHECKPOINT, &other, &(tes_error){0}) == TES_OK &&
        other.head.steps == steps && other.head.seed == newest->seed &&
        memcmp(other.head.fingerprint, newest->fingerprint, sizeof newest->fingerprint) == 0;
    if (fits) {
        const tes_checkpoint_reader previous = other;
        other = folder->saved;
        folder->saved = previous;
    }
    tes_checkpoint_close(&other);
    return fits;
}

static tes_status check_empty(const char *folder, bool with_topology, tes_error *err)
{
    const tes_state_names xml = tes_state_names_of(false), data = tes_state_names_of(true);
    const char *const names[] = {TES_CHECKPOINT, TES_LOG,       TES_TABLE,     TES_DCD.name,
                                 TES_XTC.name,   TES_TRR.name,  TES_DUMP.name, xml.final,
                                 xml.previous,   xml.last_good, data.final,    data.previous,
                                 data.last_good, TES_TOPOLOGY};
    for (int k = 0; k < TES_COUNT_OF(names) - !with_topology; k++)
        if (tes_file_exists(folder, names[k]))
            return TES_FAIL(err, TES_EINPUT,
                            "%s holds the %s of an earlier run%s; choose another folder with --out",
                            folder, names[k], k ? ", but no checkpoint" : "");
    return TES_OK;
}

/* Another job may have been quicker, so it looks again under the lock. */
tes_status tes_folder_claim(tes_folder *folder, bool with_topology, tes_error *err)
{
    if (!tes_file_exists(folder->path, "lock"))
        TES_TRY(check_empty(folder->path, with_topology, err));
    TES_TRY(tes_make_folder(folder->path, err));
    TES_TRY(lock(folder, err));
    return check_empty(folder->path, with_topology, err);
}

void tes_folder_close(tes_folder *folder)
{
    tes_checkpoint_close(&folder->saved);
    if (folder->lock) fclose(folder->lock);
}
