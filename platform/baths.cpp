/* The Engine's part in an integrator with baths. */
#include <algorithm>

#include "engine.hpp"

namespace tessera
{

/* The first bath is left as the Engine's settings have made it. */
void Engine::give_baths()
{
    read_baths(baths);
    baths.each.at(0) = {};
    if (!new_bath_chains && baths.wall == given_baths.wall && baths.each == given_baths.each)
        return;
    finish_steps();
    tes_baths held;
    run(call_of(TES_RELAY_GET_BATHS), &held);
    held.wall = baths.wall;
    for (size_t k = 0; k < static_cast<size_t>(held.count); k++) {
        tes_bath &bath = held.bath[k];
        if (k > 0) std::tie(bath.temperature, bath.friction) = baths.each.at(k);
        if (!new_bath_chains) continue;
        Chain chain = k < new_bath_chains->size() ? (*new_bath_chains)[k] : Chain{};
        chain.positions.resize(static_cast<size_t>(bath.beads));
        chain.velocities.resize(chain.positions.size());
        std::copy(chain.positions.begin(), chain.positions.end(), bath.chain_position);
        std::copy(chain.velocities.begin(), chain.velocities.end(), bath.chain_velocity);
    }
    tes_relay_call call = call_of(TES_RELAY_SET_BATHS);
    call.shared = &held;
    call.shared_bytes = sizeof held;
    run(call);
    given_baths = baths;
    new_bath_chains.reset();
}

std::vector<Chain> Engine::bath_chains()
{
    finish_steps();
    if (new_bath_chains || !handle) return new_bath_chains.value_or(std::vector<Chain>());
    tes_baths held;
    run(call_of(TES_RELAY_GET_BATHS), &held);
    std::vector<Chain> chains;
    for (const tes_bath *bath = held.bath; bath < held.bath + held.count; bath++)
        chains.push_back({{bath->chain_position, bath->chain_position + bath->beads},
                          {bath->chain_velocity, bath->chain_velocity + bath->beads}});
    return chains;
}

void Engine::set_bath_chains(const std::vector<Chain> &chains)
{
    finish_steps();
    new_bath_chains = chains;
}

} // namespace tessera
