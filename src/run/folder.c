#define _GNU_SOURCE /* NOLINT: the C library's switch for F_OFD_SETLK. */
#include "run/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/checkpoint/together.h"
#include "io/source.h"
#include "run/formats.h"
#include "setup/notices.h"

const char TES_LOG[] = "run.log", TES_TABLE[] = "energy.csv", TES_INPUT_STATE[] = "input-state.xml",
           TES_CHECKPOINT[] = "checkpoint", TES_PREVIOUS_CHECKPOINT[] = "checkpoint.previous",
           TES_DAMAGED_CHECKPOINT[] = "checkpoint.damaged";

/* How long a job that has ended may still hold its lock. The ranks of a killed mpirun go on for a
 * moment, and then take a while to exit. Lustre needs minutes to give up on a dead node. */
enum { ENDING_SECONDS = 3, EXITING_SECONDS = 15, EVICTING_SECONDS = 240 };
enum { TRIES_PER_SECOND = 10 };

/* On GPFS, only fcntl() reaches other nodes. Earlier releases take only flock(). Both locks belong
 * to the open file, so they do not conflict where one is emulated by the other, as on NFS. */
static bool try_to_lock(tes_folder *folder)
{
    const int descriptor = fileno(folder->lock);
    const int first = flock(descriptor, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
    if (first == EWOULDBLOCK) return false;
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    const int second = fcntl(descriptor, F_OFD_SETLK, &whole) == 0 ? 0 : errno;
    folder->lacks_locks = first && second;
    return second != EAGAIN && second != EACCES;
}

static int64_t table_bytes(const tes_folder *folder)
{
    char path[PATH_MAX];
    struct stat found;
    return tes_join_path(path, folder->path, TES_TABLE) && stat(path, &found) == 0 ? found.st_size
                                                                                   : -1;
}

static bool lock_within(tes_folder *folder, int seconds, bool watches_table)
{
    const int64_t bytes = table_bytes(folder);
    for (int tries = 0; !try_to_lock(folder); tries++) {
        if (tries == seconds * TRIES_PER_SECOND || *folder->signal ||
            (watches_table && table_bytes(folder) != bytes))
            return false;
        usleep(1000000 / TRIES_PER_SECOND);
    }
    return true;
}

/* Waits for another job's lock. An energy.csv that grows shows that the job is alive, and ends the
 * wait. */
static tes_status wait_for_holder(tes_folder *folder, const char *host, tes_error *err)
{
    char holder[TES_NAME_BYTES] = "unknown", its_host[TES_NAME_BYTES];
    if (fseeko(folder->lock, 0, SEEK_SET) == 0) (void)!fscanf(folder->lock, "%200[^\n]", holder);
    const bool is_remote =
        sscanf(holder, "process %*s on %200s", its_host) == 1 && strcmp(its_host, host) != 0;
    const int seconds = is_remote ? EVICTING_SECONDS : EXITING_SECONDS;
    tes_note(folder->notices, "%s is locked (%s); waiting up to %d s in case that job has ended",
             folder->path, holder, seconds);
    if (lock_within(folder, seconds, true)) return TES_OK;
    return TES_FAIL(
        err, TES_EINPUT,
        "another job is running in %s (%s); wait for it, or choose another folder with --out",
        folder->path, holder);
}

/* The lock is the kernel's, and so ends with its job. The file's text only tells who holds it. */
tes_status tes_folder_lock(tes_folder *folder, tes_error *err)
{
    tes_output output = {0};
    const tes_status status = tes_output_reopen(&output, folder->path, "lock", -1, err);
    folder->lock = output.file;
    TES_TRY(status);
    char host[TES_NAME_BYTES] = "";
    gethostname(host, sizeof host - 1);
    if (!lock_within(folder, ENDING_SECONDS, false)) TES_TRY(wait_for_holder(folder, host, err));
    if (fseeko(folder->lock, 0, SEEK_SET) != 0 || ftruncate(fileno(folder->lock), 0) != 0)
        return tes_cannot_write(output.path, err);
    fprintf(folder->lock, "process %ld on %s\n", (long)getpid(), host);
    return tes_output_flush(&output, err);
}

/* Collective, and all ranks get rank 0's status and `is_damaged`. */
static tes_status open_checkpoint(MPI_Comm comm, const tes_folder *folder, const char *name,
                                  tes_checkpoint_reader *reader, tes_error *err)
{
    char path[PATH_MAX];
    tes_join_path(path, folder->path, name);
    tes_activity_begin(folder->activity, "checking %s", path);
    tes_status status = tes_checkpoint_open_together(comm, reader, path, err);
    tes_activity_end(folder->activity);
    if (status != TES_OK && !tes_file_exists(folder->path, name)) {
        reader->is_damaged = true;
        status = TES_FAIL(err, TES_EINPUT, "%.900s is missing", path);
    }
    tes_broadcast(comm, &reader->is_damaged, sizeof reader->is_damaged);
    return tes_agree(comm, status, err);
}

tes_status tes_folder_open(MPI_Comm comm, tes_folder *folder, tes_error *err)
{
    bool has_any = tes_rank(comm) == 0 && (tes_file_exists(folder->path, TES_CHECKPOINT) ||
                                           tes_file_exists(folder->path, TES_PREVIOUS_CHECKPOINT));
    tes_broadcast(comm, &has_any, sizeof has_any);
    if (!has_any) return TES_OK;
    TES_TRY(TES_ON_ROOT(comm, tes_folder_lock(folder, err), err));
    const tes_status status = open_checkpoint(comm, folder, TES_CHECKPOINT, &folder->saved, err);
    if (status == TES_OK || !folder->saved.is_damaged) return status;

    folder->damage = *err;
    tes_checkpoint_close(&folder->saved);
    tes_error second;
    if (open_checkpoint(comm, folder, TES_PREVIOUS_CHECKPOINT, &folder->saved, &second) == TES_OK)
        return TES_OK;
    tes_error_add(err, ", and %s; restore one from a backup, or choose another folder with --out",
                  second.message);
    return status;
}

bool tes_folder_step_back(MPI_Comm comm, tes_folder *folder, int64_t steps)
{
    tes_checkpoint_reader other = {0};
    const tes_checkpoint *newest = &folder->saved.head;
    const bool fits =
        open_checkpoint(comm, folder, TES_PREVIOUS_CHECKPOINT, &other, &(tes_error){0}) == TES_OK &&
        other.file && other.head.steps == steps && other.head.seed == newest->seed &&
        memcmp(other.head.fingerprint, newest->fingerprint, sizeof newest->fingerprint) == 0;
    if (fits) {
        const tes_checkpoint_reader previous = other;
        other = folder->saved;
        folder->saved = previous;
    }
    tes_checkpoint_close(&other);
    return fits;
}

/* A kill may have cut the last line, and its step then has no comma after it. */
int64_t tes_folder_last_row(const tes_folder *folder)
{
    char path[PATH_MAX];
    if (!tes_join_path(path, folder->path, TES_TABLE)) return -1;
    int64_t last = -1;
    tes_source source;
    tes_error ignored;
    bool found = tes_source_open(&source, path, &ignored) == TES_OK;
    while (found && tes_source_read_line(&source, &found, &ignored) == TES_OK) {
        char *end;
        const int64_t step = strtoll(source.text.at, &end, 10);
        if (end != source.text.at && *end == ',') last = step;
    }
    tes_source_close(&source);
    return last;
}

static const char *first_existing(const char *folder, const char *const *names, int count)
{
    for (int k = 0; k < count; k++)
        if (tes_file_exists(folder, names[k])) return names[k];
    return NULL;
}

/* The name of a file in the folder that a run of any dialect writes, or NULL. */
static const char *find_earlier_output(const char *folder, const char *const *names)
{
    const char *const common[] = {TES_CHECKPOINT,
                                  TES_LOG,
                                  TES_TABLE,
                                  TES_DEFAULT_TRAJECTORY ".dcd",
                                  TES_DEFAULT_TRAJECTORY ".xtc",
                                  TES_DEFAULT_TRAJECTORY ".trr",
                                  TES_DEFAULT_TRAJECTORY ".dump"};
    const char *found = first_existing(folder, common, TES_COUNT_OF(common));
    for (tes_dialect_id id = 0; id < TES_DIALECTS && !found; id++) {
        const tes_state_names *states = &tes_run_formats_of(id)->states;
        const char *const own[] = {states->final, states->previous, states->last_good};
        found = first_existing(folder, own, TES_COUNT_OF(own));
    }
    const char *const others[] = {TES_SAVED_STATES.final, TES_SAVED_STATES.previous,
                                  TES_SAVED_STATES.last_good, TES_INPUT_STATE};
    if (!found) found = first_existing(folder, others, TES_COUNT_OF(others));
    for (; *names && !found; names++) found = first_existing(folder, names, 1);
    return found;
}

static tes_status check_empty(const char *folder, const char *const *names, tes_error *err)
{
    const char *name = find_earlier_output(folder, names);
    if (!name) return TES_OK;
    return TES_FAIL(err, TES_EINPUT,
                    "%s holds the %s of an earlier run%s; choose another folder with --out", folder,
                    name, name == TES_CHECKPOINT ? "" : ", but no checkpoint");
}

/* Another job may have been quicker, so the folder is checked again under the lock. */
tes_status tes_folder_claim(tes_folder *folder, const char *const *names, tes_error *err)
{
    if (!tes_file_exists(folder->path, "lock")) TES_TRY(check_empty(folder->path, names, err));
    TES_TRY(tes_make_folder(folder->path, err));
    TES_TRY(tes_folder_lock(folder, err));
    return check_empty(folder->path, names, err);
}

void tes_folder_close(tes_folder *folder)
{
    tes_checkpoint_close(&folder->saved);
    if (folder->lock) fclose(folder->lock);
}
