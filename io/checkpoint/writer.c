#include "io/checkpoint/writer.h"

#include <string.h>
#include <zlib.h>

#include "io/checkpoint/head.h"
#include "io/checkpoint/layout.h"

static char *head_bytes(const tes_checkpoint *checkpoint, const tes_saved_rank *ranks,
                        const tes_sections *sections, size_t *bytes)
{
    int format = checkpoint->is_rigid ? TES_RIGID_FORMAT : TES_PLAIN_FORMAT;
    if (sections->count)
        format = tes_next_keyed_state(sections, NULL) ? TES_KEYED_FORMAT : TES_SECTIONS_FORMAT;
    char *text;
    FILE *head = open_memstream(&text, bytes);
    if (!head) tes_abort("out of host memory");
    fprintf(head, "%s%d\n", TES_CHECKPOINT_MAGIC, format);
    tes_write_checkpoint_head(checkpoint, format >= TES_SECTIONS_FORMAT, head);
    fwrite(ranks, sizeof *ranks, (size_t)tes_checkpoint_ranks(checkpoint), head);
    if (sections->count) fwrite(sections->at, 1, (size_t)sections->count, head);
    if (fclose(head) != 0) tes_abort("out of host memory");
    return text;
}

tes_checkpoint_writer tes_checkpoint_begin(tes_shared_file *file, const tes_checkpoint *checkpoint,
                                           const tes_saved_rank *ranks,
                                           const tes_sections *sections)
{
    size_t bytes = 0;
    char *head = file->rank == 0 ? head_bytes(checkpoint, ranks, sections, &bytes) : NULL;
    const uint32_t checksum = head ? (uint32_t)crc32_z(0, (const Bytef *)head, bytes) : 0;
    tes_shared_append(file, head, bytes);
    return (tes_checkpoint_writer){.file = file, .checksum = checksum};
}

void tes_checkpoint_next_part(tes_checkpoint_writer *writer, tes_field field)
{
    tes_shared_file *file = writer->file;
    writer->item_bytes = field == TES_IMAGES ? sizeof(tes_saved_image) : sizeof(tes_dvec);
    writer->part_at = file->size;
    file->size += file->shares.items * (int64_t)writer->item_bytes;
    writer->checksum = tes_checksum_before(writer->checksum, file->size - writer->part_at);
}

void tes_checkpoint_values(tes_checkpoint_writer *writer, tes_file_piece piece,
                           const tes_dvec *values)
{
    if (piece.count == 0) return;
    const size_t bytes = (size_t)piece.count * writer->item_bytes;
    void *data = tes_reallocate(NULL, bytes, 1);
    if (writer->item_bytes == sizeof *values)
        memcpy(data, values, bytes);
    else
        for (int k = 0; k < piece.count; k++)
            ((tes_saved_image *)data)[k] = (tes_saved_image){
                {(int32_t)values[k].x, (int32_t)values[k].y, (int32_t)values[k].z}};
    const int64_t offset = writer->part_at + piece.first * (int64_t)writer->item_bytes;
    writer->checksum ^= tes_checksum_before((uint32_t)crc32_z(0, data, bytes),
                                            writer->file->size - offset - (int64_t)bytes);
    tes_shared_write(writer->file, offset, data, bytes);
}

void tes_checkpoint_end(const tes_checkpoint_writer *writer)
{
    tes_shared_file *file = writer->file;
    uint32_t checksum;
    MPI_Reduce(&writer->checksum, &checksum, 1, MPI_UINT32_T, MPI_BXOR, 0, file->comm);
    if (file->rank == 0) tes_shared_copy(file, file->size, &checksum, sizeof checksum);
}
