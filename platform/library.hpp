/* The relay, as C++ sees it. */
#ifndef TES_PLATFORM_LIBRARY_HPP
#define TES_PLATFORM_LIBRARY_HPP

#include "relay.h"

namespace tessera
{

/** Opens the relay at the first call. Throws an OpenMMException if that fails. */
tes_status relay(const tes_relay_call &call, tes_error &err);

inline tes_relay_call call_of(tes_relay_function function, int64_t integer = 0, double real = 0)
{
    tes_relay_call call{};
    call.function = function;
    call.integer = integer;
    call.real = real;
    return call;
}

} // namespace tessera
#endif
