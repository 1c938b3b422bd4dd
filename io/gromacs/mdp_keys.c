/* What becomes of each key of an .mdp file. */
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "io/gromacs/mdp.h"

static const char LENGTH_AND_OUTPUT[] =
    "nsteps|nstenergy|nstxout|nstvout|nstfout|nstxout-compressed|nstxtcout|compressed-x-grps|"
    "xtc-grps|compressed-x-precision|xtc-precision";

static const char FOLLOWED[] =
    "define|include|integrator|dt|tinit|init-step|emtol|mass-repartition-factor|comm-mode|nstcomm|"
    "comm-grps|periodic-molecules|coulombtype|coulomb-modifier|rcoulomb|epsilon-r|epsilon-rf|"
    "vdwtype|vdw-modifier|rvdw|rvdw-switch|DispCorr|fourierspacing|fourier-nx|fourier-ny|"
    "fourier-nz|pme-order|ewald-rtol|tcoupl|tc-grps|tau-t|ref-t|nh-chain-length|ld-seed|pcoupl|"
    "pcoupltype|nstpcouple|tau-p|compressibility|ref-p|refcoord-scaling|annealing|"
    "annealing-npoints|annealing-time|annealing-temp|gen-vel|gen-temp|gen-seed|constraints|"
    "continuation|unconstrained-start";

static const char TUNING[] =
    "title|cpp|cutoff-scheme|nstlist|ns-type|rlist|rlistlong|nstcalclr|verlet-buffer-*|nstlog|"
    "nstcalcenergy|nsttcouple|lincs-*|shake-*|constraint-algorithm|optimize-fft|emstep|nstcgsteep|"
    "nbfgscorr|energygrps|mts*|simulation-part|table-extension|print-nose-hoover-chain-variables|"
    "ensemble-temperature*|nstcheckpoint|domain-decomposition";

/* Each is refused unless it has one of these values, or only zeros. */
static const struct {
    const char *keys, *values;
} SWITCHES[] = {
    {"free-energy|pull|awh|rotation|swapcoords|disre|orire|morse|QMMM|qmmm-cp2k-active|"
     "colvars-active|density-guided-simulation-active|nnpot-active|implicit-solvent|adress|"
     "simulated-tempering",
     "no|false|off"},
    {"nwall|deform|accelerate|cos-acceleration|electric-field-*|E-x|E-y|E-z|epsilon-surface|"
     "freezegrps|energygrp-excl|energygrp-table|IMD-group",
     "0"},
    {"fmm-backend", "inactive"},
    {"pbc", "xyz"},
    {"ewald-geometry", "3d"},
};

/* The settings of features that are refused when they are on. */
static const char DORMANT[] =
    "bd-fric|niter|fcstep|rtpi|rcoulomb-switch|ewald-rtol-lj|lj-pme-comb-rule|andersen-seed|gb-*|"
    "nstgbradii|rgbradii|sa-*|QM*|MM*|bSH|SH|CAS*|SAon|SAoff|SAsteps|bOPT|bTS|wall-*|pull-*|awh*|"
    "rot-*|disre-*|nstdisreout|orire-*|nstorireout|dihre*|nstdihreout|couple-*|init-lambda*|"
    "delta-lambda|nstdhdl|fep-lambdas|mass-lambdas|coul-lambdas|vdw-lambdas|bonded-lambdas|"
    "restraint-lambdas|temperature-lambdas|foreign-lambda|calc-lambda-neighbors|dhdl-*|sc-*|"
    "separate-dhdl-file|dh-hist-*|acc-grps|freezedim|deform-init-flow|simulated-tempering-scaling|"
    "sim-temp-*|swap-*|split-group*|massw-split*|solvent-group|cyl*|coupl-steps|iontype*|"
    "bulk-offset*|threshold|user*|E-xt|E-yt|E-zt|density-guided-simulation-*|colvars-*|nnpot-*|"
    "fmm-*|adress-*|nstexpanded|lmc-*|mc-temperature|wl-*|weight-*|nst-transition-matrix|"
    "mininum-var-min|symmetrized-transition-matrix|init-wl-delta|init-histogram-counts";

static bool is_among(const char *word, const char *choices)
{
    return tes_mdp_find(word, strlen(word), choices) >= 0;
}

static bool is_all_zeros(const char *text)
{
    for (size_t length = 0; (length = tes_next_word(&text, length));) {
        char *end;
        if (strtod(text, &end) != 0 || end != text + length) return false;
    }
    return true;
}

void tes_mdp_check_keys(tes_mdp *mdp)
{
    for (int64_t k = 0; k < mdp->entries.count; k++) {
        tes_mdp_entry *entry = &mdp->entries.at[k];
        for (int s = 0; s < TES_COUNT_OF(SWITCHES) && !entry->is_used; s++) {
            entry->is_used = is_among(entry->key, SWITCHES[s].keys);
            if (entry->is_used && !is_among(entry->value, SWITCHES[s].values) &&
                !is_all_zeros(entry->value))
                tes_mdp_fail(mdp, entry->key, "is not supported");
        }
        if (!entry->is_used && !is_among(entry->key, LENGTH_AND_OUTPUT) &&
            !is_among(entry->key, FOLLOWED) && !is_among(entry->key, TUNING) &&
            !is_among(entry->key, DORMANT))
            tes_mdp_fail(mdp, entry->key, "has a key that is not known");
    }
}

static void note_keys(const tes_mdp *mdp, bool are_tuning, const char *opening)
{
    int noted = 0;
    for (int64_t k = 0; k < mdp->entries.count; k++) {
        const tes_mdp_entry *entry = &mdp->entries.at[k];
        if (entry->is_used || is_among(entry->key, TUNING) != are_tuning) continue;
        if (noted++ == 0) fprintf(mdp->notices, "tessera: note: %s: %s:", mdp->path, opening);
        fprintf(mdp->notices, "%s %.100s", noted > 1 ? "," : "", entry->key);
    }
    if (noted) fputc('\n', mdp->notices);
}

void tes_mdp_note_unused(const tes_mdp *mdp)
{
    if (!mdp->notices) return;
    note_keys(mdp, true, "these keys only tune GROMACS");
    note_keys(mdp, false, "these keys belong to features that are off");
}

uint64_t tes_mdp_fingerprint(const tes_mdp *mdp)
{
    uint64_t sum = TES_EMPTY_HASH;
    for (int64_t k = 0; k < mdp->entries.count; k++) { /* Summed, in any order. */
        const tes_mdp_entry *entry = &mdp->entries.at[k];
        if (!is_among(entry->key, FOLLOWED) || is_among(entry->key, "include")) continue;
        uint64_t hash = TES_EMPTY_HASH;
        for (int64_t at = k ? mdp->keys.ends.at[k - 1] : 0; at < mdp->keys.ends.at[k]; at++)
            hash = tes_hash_byte(hash, (unsigned char)mdp->keys.bytes.at[at]);
        const char *word = entry->value;
        for (size_t length = 0; (length = tes_next_word(&word, length));)
            for (size_t c = 0; c <= length; c++)
                hash = tes_hash_byte(hash, c < length ? (unsigned char)word[c] : 0);
        sum += hash;
    }
    return sum;
}
