/* What an Engine carries besides the System. None of it is tied to that System, since
 * reinitialize() loads it into a changed one. docs/checkpoint.md has the layout. */
#include <algorithm>
#include <istream>
#include <ostream>

#include <openmm/OpenMMException.h>

#include "engine.hpp"

using namespace OpenMM;

namespace tessera
{
namespace
{

const int32_t FORMAT = 1;
enum : int32_t { HAS_POSITIONS = 1, HAS_INTEGRATOR_STATE = 2, HAS_CHAIN = 4 };
const size_t MOST_BEADS = std::size(tes_integrator_state{}.chain_position);

/* The members that the library adds later must not change the format. */
const size_t STATE_BYTES =
    offsetof(tes_integrator_state, chain_velocity) + sizeof(tes_integrator_state::chain_velocity);
static_assert(STATE_BYTES == 392, "Stored checkpoints have this layout");

template <class T> void write(std::ostream &stream, const T *values, size_t bytes = sizeof(T))
{
    stream.write(reinterpret_cast<const char *>(values), static_cast<std::streamsize>(bytes));
}

template <class T> void read(std::istream &stream, T *values, size_t bytes = sizeof(T))
{
    if (!stream.read(reinterpret_cast<char *>(values), static_cast<std::streamsize>(bytes)))
        throw OpenMMException("loadCheckpoint: the checkpoint is cut short");
}

void put_chain(const Chain &chain, tes_integrator_state &state)
{
    state.beads = static_cast<int32_t>(chain.positions.size());
    std::copy(chain.positions.begin(), chain.positions.end(), state.chain_position);
    std::copy(chain.velocities.begin(), chain.velocities.end(), state.chain_velocity);
}

Chain chain_of(const tes_integrator_state &state, size_t beads)
{
    return {{state.chain_position, state.chain_position + beads},
            {state.chain_velocity, state.chain_velocity + beads}};
}

} // namespace

/* Empty before the library has drawn its seeds. */
std::optional<tes_integrator_state> Engine::integrator_state()
{
    finish_steps();
    std::optional<tes_integrator_state> state = new_integrator_state;
    if (!state && handle) run(call_of(TES_RELAY_GET_INTEGRATOR_STATE), &state.emplace());
    if (state && new_chain) put_chain(*new_chain, *state);
    return state;
}

void Engine::give_integrator_state()
{
    const tes_integrator_state state = integrator_state().value_or(tes_integrator_state{});
    new_integrator_state.reset();
    new_chain.reset();
    tes_relay_call call = call_of(TES_RELAY_SET_INTEGRATOR_STATE);
    call.shared = &state;
    call.shared_bytes = sizeof state;
    run(call);
    library_step = summary().now.step;
}

Chain Engine::chain(size_t beads)
{
    if (new_chain && new_chain->positions.size() == beads) return *new_chain;
    const tes_integrator_state state = integrator_state().value_or(tes_integrator_state{});
    return chain_of(static_cast<size_t>(state.beads) == beads ? state : tes_integrator_state{},
                    std::min(beads, MOST_BEADS));
}

void Engine::set_chain(const Chain &values)
{
    finish_steps();
    new_chain = values;
}

void Engine::save(std::ostream &stream)
{
    const std::optional<tes_integrator_state> known = integrator_state();
    tes_integrator_state state = known.value_or(tes_integrator_state{});
    if (new_chain) put_chain(*new_chain, state);
    const int32_t contents = (has_positions ? HAS_POSITIONS : 0) |
                             (known ? HAS_INTEGRATOR_STATE : 0) | (new_chain ? HAS_CHAIN : 0);
    write(stream, &FORMAT);
    write(stream, &contents);
    write(stream, &time);
    write(stream, &step_count);
    write(stream, &box());
    write(stream, &state, STATE_BYTES);
    for (const Vectors *values : {&positions(), &velocities()})
        write(stream, values->data(), values->size() * sizeof(Vec3));
}

void Engine::restore(std::istream &stream)
{
    int32_t format = 0, contents = 0;
    read(stream, &format);
    if (format != FORMAT)
        throw OpenMMException("loadCheckpoint: the checkpoint is damaged, or of a later Tessera");
    double saved_time = 0;
    long long saved_count = 0;
    Box saved_box;
    tes_integrator_state state{};
    Vectors saved_positions(held_positions.values.size()), saved_velocities(saved_positions.size());
    read(stream, &contents);
    read(stream, &saved_time);
    read(stream, &saved_count);
    read(stream, &saved_box);
    read(stream, &state, STATE_BYTES);
    for (Vectors *values : {&saved_positions, &saved_velocities})
        read(stream, values->data(), values->size() * sizeof(Vec3));
    if (static_cast<size_t>(state.beads) > MOST_BEADS)
        throw OpenMMException("loadCheckpoint: the checkpoint is damaged");

    set_box(saved_box);
    set_positions(saved_positions);
    set_velocities(saved_velocities);
    has_positions = contents & HAS_POSITIONS;
    time = saved_time;
    step_count = saved_count;
    new_integrator_state.reset();
    new_chain.reset();
    if (contents & HAS_INTEGRATOR_STATE) new_integrator_state = state;
    if (contents & HAS_CHAIN) new_chain = chain_of(state, static_cast<size_t>(state.beads));
}

void Engine::save_bath_chains(std::ostream &stream)
{
    const std::vector<Chain> chains = bath_chains();
    const size_t count = chains.size();
    write(stream, &count);
    for (const Chain &chain : chains) {
        const size_t beads = chain.positions.size();
        write(stream, &beads);
        write(stream, chain.positions.data(), beads * sizeof(double));
        write(stream, chain.velocities.data(), beads * sizeof(double));
    }
}

/* The checkpoint ends here if it is from before the integrator got its thermostats. */
void Engine::restore_bath_chains(std::istream &stream)
{
    const auto read_count = [&](size_t most) {
        size_t count = 0;
        read(stream, &count);
        if (count > most) throw OpenMMException("loadCheckpoint: the checkpoint is damaged");
        return count;
    };
    const bool has_ended = stream.peek() == std::istream::traits_type::eof();
    std::vector<Chain> chains(has_ended ? 0 : read_count(std::size(tes_baths{}.bath)));
    for (Chain &chain : chains) {
        const size_t beads = read_count(MOST_BEADS);
        for (std::vector<double> *values : {&chain.positions, &chain.velocities}) {
            values->resize(beads);
            read(stream, values->data(), beads * sizeof(double));
        }
    }
    set_bath_chains(chains);
}

} // namespace tessera
