/* The layout of replicas over ranks, and the chain of exchanges by itself. */
#include "run/replicas/ladder.h"
#include "run/replicas/set.h"
#include "tests/support/harness.h"
#include "tests/support/systems.h"

enum { STATES = 4, CODES = STATES * STATES * STATES * STATES, ROUNDS = 60000 };

TEST(ranks_and_replicas_name_each_other)
{
    for (int replicas = 1; replicas < 30; replicas++)
        for (int ranks = 1; ranks < 30; ranks++)
            for (int k = 0; k < replicas * ranks; k++) {
                const int replica = k / ranks, rank = k % ranks;
                const tes_stretch held = tes_replicas_of_rank(replicas, ranks, rank),
                                  holders = tes_ranks_of_replica(replicas, ranks, replica);
                assert_int_equal(replica >= held.first && replica < held.first + held.count,
                                 rank >= holders.first && rank < holders.first + holders.count);
                assert_in_range(held.count, 1, (replicas + ranks - 1) / ranks);
                assert_in_range(holders.count, 1, (ranks + replicas - 1) / replicas);
            }
}

static void take_round(tes_ladder *ladder, int64_t round, bool among_all,
                       double reduced[STATES][STATES])
{
    if (among_all) {
        tes_ladder_mix(ladder, round, reduced[0]);
        return;
    }
    int offered[STATES];
    double pairs[STATES][2];
    tes_ladder_pair_up(ladder, round, offered);
    for (int k = 0; k < STATES; k++) {
        pairs[k][0] = reduced[k][tes_min(offered[k], (int)ladder->state[k])];
        pairs[k][1] = reduced[k][tes_max(offered[k], (int)ladder->state[k])];
    }
    tes_ladder_swap_pairs(ladder, round, pairs[0]);
}

/* A code has the replicas' states as its digits. Replica 1 may be lost, and 3 cannot be in state 0.
 */
static double weight_of(int code, double reduced[STATES][STATES], bool has_lost)
{
    double sum = 0;
    int taken = 0;
    for (int k = 0; k < STATES; k++, code /= STATES) {
        if (has_lost && k == 1 && code % STATES != 1) return 0;
        taken |= 1 << code % STATES;
        sum += reduced[k][code % STATES];
    }
    return taken == (1 << STATES) - 1 && !isnan(sum) ? exp(-sum) : 0;
}

static void check_distribution(bool among_all, bool has_lost)
{
    generator random = seeded(3);
    double reduced[STATES][STATES], found[CODES] = {0}, total = 0;
    for (int k = 0; k < STATES * STATES; k++)
        reduced[k / STATES][k % STATES] = uniform(&random, 0, 2);
    reduced[3][0] = NAN;
    tes_ladder ladder = tes_ladder_make(STATES);
    ladder.is_lost[1] = has_lost;
    const int rounds = among_all ? ROUNDS / 6 : ROUNDS;
    for (int round = 1; round <= rounds; round++) {
        take_round(&ladder, round, among_all, reduced);
        int64_t code = 0;
        for (int k = STATES - 1; k >= 0; k--) code = code * STATES + ladder.state[k];
        found[code] += 1.0 / rounds;
    }
    for (int code = 0; code < CODES; code++) total += weight_of(code, reduced, has_lost);
    for (int code = 0; code < CODES; code++) {
        const double wanted = weight_of(code, reduced, has_lost) / total;
        assert_near(found[code], wanted, 1e-12 + 0.05 * sqrt(wanted));
    }
    tes_ladder_free(&ladder);
}

TEST(permutations_have_their_boltzmann_weights)
{
    for (int k = 0; k < 4; k++) check_distribution(k % 2, k / 2);
}

TEST_MAIN(cmocka_unit_test(ranks_and_replicas_name_each_other),
          cmocka_unit_test(permutations_have_their_boltzmann_weights))
