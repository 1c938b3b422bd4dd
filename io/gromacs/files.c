/* Tells GROMACS's files apart, and has advice for those that are near misses. */
#include <string.h>
#include <sys/stat.h>

#include "base/choice.h"
#include "io/checkpoint/stage.h"
#include "io/gromacs/parts.h"

static const char ENDINGS[] = "top|gro|mdp|ndx";

static const char *const NOUNS[] = {"topology (.top)", "file of coordinates (.gro)",
                                    "file of settings (.mdp)", "index file (.ndx)"};

static const struct {
    const char *endings, *advice;
    bool is_claimed; /* Even without any of GROMACS's files beside it. */
} OTHERS[] = {
    {"tpr",
     "is GROMACS's binary input; give the .top, .gro and .mdp files that grompp made it from",
     true},
    {"prmtop|parm7|inpcrd|rst7",
     "is Amber's; convert the system to .top and .gro files with ParmEd, or load it with OpenMM's "
     "AmberPrmtopFile and call tessera.export",
     true},
    {"psf",
     "is CHARMM's; have CHARMM-GUI write GROMACS's files, or load it with OpenMM's CharmmPsfFile "
     "and call tessera.export",
     true},
    {"itp", "is a part of a topology; give only the .top file that includes it", true},
    {"cpt", "is a checkpoint of GROMACS; give the .gro file that its run ended with", true},
    {"pdb|g96", "cannot give the coordinates; convert it to .gro with gmx editconf", false},
};

/* A name's ending, before any .gz. */
static bool has_ending(const char *name, const char *endings, int *index)
{
    char copy[TES_NAME_BYTES];
    const size_t length = strlen(name), kept = length < sizeof copy ? length : sizeof copy - 1;
    memcpy(copy, name + length - kept, kept + 1);
    char *dot = strrchr(copy, '.');
    if (dot && tes_find_word_in_any_case(dot + 1, "gz") == 0) {
        *dot = '\0';
        dot = strrchr(copy, '.');
    }
    *index = dot ? tes_find_word_in_any_case(dot + 1, endings) : -1;
    return *index >= 0;
}

bool tes_is_gromacs_file(const tes_file *file)
{
    int index;
    for (int k = 0; k < TES_COUNT_OF(OTHERS); k++)
        if (OTHERS[k].is_claimed && has_ending(file->name, OTHERS[k].endings, &index)) return true;
    return has_ending(file->name, ENDINGS, &index) && index != TES_GRO_FILE;
}

bool tes_is_gro_file(const tes_file *file)
{
    return has_ending(file->name, "gro", &(int){0});
}

tes_status tes_sort_gromacs_files(const tes_file *files, int count,
                                  const tes_file *by_kind[TES_GROMACS_FILES], tes_error *err)
{
    int kind;
    for (int other = 0; other < TES_COUNT_OF(OTHERS); other++)
        for (const tes_file *file = files; file < files + count; file++)
            if (has_ending(file->name, OTHERS[other].endings, &kind))
                return TES_FAIL(err, TES_EINPUT, "%s %s", file->name, OTHERS[other].advice);
    for (const tes_file *file = files; file < files + count; file++) {
        if (tes_is_checkpoint(file))
            kind = TES_GRO_FILE;
        else if (!has_ending(file->name, ENDINGS, &kind))
            return TES_FAIL(err, TES_EINPUT,
                            "%s does not go with GROMACS's files, whose names end in .top, .gro, "
                            ".mdp and .ndx",
                            file->name);
        if (by_kind[kind])
            return TES_FAIL(err, TES_EINPUT, "%s is a second %s, after %s%s", file->name,
                            NOUNS[kind], by_kind[kind]->name,
                            kind == TES_GRO_FILE ? "; for grompp's -r, use --restraint-positions"
                                                 : "");
        by_kind[kind] = file;
    }
    for (kind = 0; kind < TES_NDX_FILE; kind++)
        if (!by_kind[kind])
            return TES_FAIL(
                err, TES_EINPUT,
                "GROMACS input needs a .top, a .gro and an .mdp file, but there is no %s",
                NOUNS[kind]);
    return TES_OK;
}

bool tes_mdp_asks_to_minimize(const tes_file *files, int count)
{
    int index;
    for (const tes_file *file = files; file < files + count; file++) {
        struct stat found; /* A pipe could not be read again. */
        if (!has_ending(file->name, "mdp", &index) || stat(file->name, &found) != 0 ||
            !S_ISREG(found.st_mode))
            continue;
        tes_mdp mdp = {0};
        const bool asks =
            tes_read_mdp(&mdp, file, &(tes_error){0}) == TES_OK && tes_mdp_minimizes(&mdp);
        tes_mdp_free(&mdp);
        return asks;
    }
    return false;
}
