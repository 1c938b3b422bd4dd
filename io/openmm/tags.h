/* The start tags of an XML file, in batches. expat takes most of the time, so it works on the next
 * batch in a thread of its own. All local. */
#ifndef TES_IO_OPENMM_TAGS_H
#define TES_IO_OPENMM_TAGS_H

#include "base/activity.h"
#include "base/error.h"
#include "base/memory.h"
#include "tessera.h"

/** Limits on nesting and attributes, far above real files. */
enum { TES_DEEPEST_TAG = 32, TES_MOST_ATTRIBUTES = 1024 };

typedef struct {
    int64_t line;
    int depth;      /**< 1 for the root. */
    int attributes; /**< Or -1 for text, which counts as a child and has no name. */
} tes_tag;

typedef struct {
    TES_ARRAY(tes_tag) tags;
    TES_ARRAY(char) strings; /**< For each tag its name, then each attribute's name and value. */
    bool is_last;
    tes_error error; /**< If not TES_OK, what came after these tags. */
} tes_batch;

typedef struct tes_tag_reader tes_tag_reader;

/** Starts reading a file. What `file` points to is borrowed. */
tes_tag_reader *tes_tags_open(const tes_file *file, tes_activity *activity);

/** The next batch, which is valid until the next call. There is none after the last. */
const tes_batch *tes_tags_next(tes_tag_reader *reader);

void tes_tags_close(tes_tag_reader *reader);

/** Whether expat would take this text for an attribute's name. */
bool tes_is_attribute_name(const char *text);

#endif
