#include "run/replicas/by_state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "run/replicas/tables.h"

enum { BLOCK_BYTES = 1 << 20, SEGMENT_WORDS = sizeof(tes_frame_segment) / sizeof(int64_t) };

void tes_start_segments(tes_replica_run *run)
{
    const tes_records *records = &run->job.records;
    for (int k = 0; k < records->plan.files; k++) {
        const int64_t size = records->trajectory[k].file.size,
                      header = records->trajectory[k].format->header_bytes;
        run->segment_start[k] = size > header ? size : header;
    }
    run->segment_steps = tes_simulation_steps(run->job.sim);
}

void tes_end_segments(tes_replica_run *run)
{
    const tes_records *records = &run->job.records;
    const int state = tes_states_of(&run->owner->exchanger, run->replica)->present;
    for (int k = 0; k < records->plan.files && run->job.is_root; k++) {
        const tes_frame_segment segment = {.state = state,
                                           .trajectory = k,
                                           .steps = run->segment_steps,
                                           .replica = run->replica->number,
                                           .from = run->segment_start[k],
                                           .to = records->trajectory[k].file.size};
        if (segment.to <= segment.from) continue;
        TES_APPEND(run->segments, segment);
        run->segment_start[k] = segment.to;
    }
    run->segment_steps = tes_simulation_steps(run->job.sim);
}

static tes_status check_files(tes_replica_job *job, tes_error *err)
{
    const int trajectories = job->common.trajectories;
    for (int64_t k = 0; k < job->head.replicas * trajectories; k++) {
        char folder[PATH_MAX];
        if (!tes_numbered_folder(folder, job, "state", k / trajectories))
            return tes_cannot_write(job->folder.path, err);
        TES_TRY(tes_check_growing_file(job, folder, job->common.trajectory[k % trajectories].name,
                                       &job->state_bytes[k], err));
    }
    return TES_OK;
}

/* The counts differ only if the job was killed before any replica had a checkpoint. */
tes_status tes_check_state_files(tes_replica_job *job, tes_error *err)
{
    const size_t files = (size_t)job->head.replicas * (size_t)job->common.trajectories;
    if (job->head.trajectories != job->common.trajectories || !job->state_bytes) {
        free(job->state_bytes);
        job->state_bytes = tes_allocate(files, sizeof *job->state_bytes);
        job->head.trajectories = job->common.trajectories;
    }
    TES_TRY(TES_ON_ROOT(job->comm, check_files(job, err), err));
    tes_broadcast(job->comm, job->state_bytes, files * sizeof *job->state_bytes);
    return TES_OK;
}

static int by_file_then_time(const void *left, const void *right)
{
    const tes_frame_segment *a = left, *b = right;
    const int64_t one[] = {a->state, a->trajectory, a->steps},
                  other[] = {b->state, b->trajectory, b->steps};
    for (int k = 0; k < TES_COUNT_OF(one); k++)
        if (one[k] != other[k]) return one[k] < other[k] ? -1 : 1;
    return 0;
}

/* Gives every rank the segments of all replicas, which forget them. */
static tes_frame_segments gather_segments(tes_replica_job *job)
{
    tes_frame_segments own = {0}, all = {0};
    for (tes_replica_run *run = job->run; run < job->run + job->set.count; run++) {
        for (int64_t k = 0; k < run->segments.count; k++) TES_APPEND(own, run->segments.at[k]);
        run->segments.count = 0;
    }
    const int ranks = tes_rank_count(job->comm), words = (int)own.count * SEGMENT_WORDS;
    int *counts = tes_allocate(2 * (size_t)ranks + 1, sizeof *counts), *starts = counts + ranks;
    MPI_Allgather(&words, 1, MPI_INT, counts, 1, MPI_INT, job->comm);
    for (int k = 0; k < ranks; k++) starts[k + 1] = starts[k] + counts[k];
    all.count = starts[ranks] / SEGMENT_WORDS;
    all.at = tes_allocate((size_t)all.count, sizeof *all.at);
    MPI_Allgatherv(own.at, words, MPI_INT64_T, all.at, counts, starts, MPI_INT64_T, job->comm);
    qsort(all.at, (size_t)all.count, sizeof *all.at, by_file_then_time);
    free(counts);
    free(own.at);
    return all;
}

static bool copy_bytes(int from, const tes_frame_segment *segment, FILE *to)
{
    char *block = tes_reallocate(NULL, BLOCK_BYTES, 1);
    int64_t at = segment->from;
    errno = EIO; /* If the file ends too soon. */
    while (at < segment->to) {
        const size_t wanted =
            segment->to - at < BLOCK_BYTES ? (size_t)(segment->to - at) : BLOCK_BYTES;
        const ssize_t found = pread(from, block, wanted, at);
        if (found <= 0) break;
        fwrite(block, 1, (size_t)found, to);
        at += found;
    }
    free(block);
    return at == segment->to;
}

static tes_status copy_segment(const tes_replica_job *job, const tes_frame_segment *segment,
                               bool is_last, const tes_output *output, tes_error *err)
{
    const tes_planned_file *planned = &job->common.trajectory[segment->trajectory];
    const tes_trajectory_format *format = tes_format_of(planned);
    char folder[PATH_MAX], path[PATH_MAX];
    tes_numbered_folder(folder, job, "replica", segment->replica);
    const int from =
        tes_join_path(path, folder, planned->name) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    tes_status status =
        from >= 0 && copy_bytes(from, segment, output->file)
            ? TES_OK
            : TES_FAIL(err, TES_EIO, "%.900s: cannot read it: %s", path, strerror(errno));
    if (status == TES_OK && is_last) status = tes_output_flush(output, err);
    if (status == TES_OK && is_last && format->copy_header &&
        !format->copy_header(from, segment->to, fileno(output->file), ftello(output->file)))
        status = tes_cannot_write(output->path, err);
    if (from >= 0) close(from);
    return status;
}

/* The segments are all those of one file. */
static tes_status extend_file(const tes_replica_job *job, const tes_frame_segment *first,
                              const tes_frame_segment *end, tes_error *err)
{
    const tes_planned_file *planned = &job->common.trajectory[first->trajectory];
    char folder[PATH_MAX];
    tes_output output = {0};
    tes_numbered_folder(folder, job, "state", first->state);
    TES_TRY(tes_make_folder(folder, err));
    tes_status status = tes_output_reopen(
        &output, folder, planned->name,
        job->state_bytes[first->state * job->common.trajectories + first->trajectory], err);
    if (status == TES_OK && ftello(output.file) == 0)
        fseeko(output.file, tes_format_of(planned)->header_bytes, SEEK_SET);
    for (const tes_frame_segment *segment = first; segment < end && status == TES_OK; segment++)
        status = copy_segment(job, segment, segment + 1 == end, &output, err);
    if (status == TES_OK) status = tes_output_sync(&output, err);
    return tes_output_close(&output, status, err);
}

typedef struct {
    const tes_replica_job *job;
    tes_frame_segments segments;
} copying;

/* State k's files are written by the first rank of replica k, even if that one is lost. */
static tes_status extend_files(tes_replica *replica, void *context, tes_error *err)
{
    const copying *given = context;
    const tes_frame_segment *first = given->segments.at, *end = first + given->segments.count;
    while (first < end && first->state < replica->number) first++;
    while (tes_rank(replica->comm) == 0 && first < end && first->state == replica->number) {
        const tes_frame_segment *next = first;
        while (next < end && next->state == first->state && next->trajectory == first->trajectory)
            next++;
        TES_TRY(extend_file(given->job, first, next, err));
        first = next;
    }
    return TES_OK;
}

tes_status tes_extend_state_files(tes_replica_job *job, tes_error *err)
{
    copying work = {job, gather_segments(job)};
    const tes_status status = tes_replicas_each(&job->set, extend_files, &work, err);
    for (int64_t k = 0; k < work.segments.count; k++) {
        const tes_frame_segment *segment = &work.segments.at[k];
        int64_t *bytes =
            &job->state_bytes[segment->state * job->common.trajectories + segment->trajectory];
        if (*bytes == 0)
            *bytes = tes_format_of(&job->common.trajectory[segment->trajectory])->header_bytes;
        *bytes += segment->to - segment->from;
    }
    free(work.segments.at);
    return status;
}
