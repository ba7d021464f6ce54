#pragma once

#include "generator/declarations.h"
#include "generator/manifest.h"

namespace gcevents::manifest {

using StringTable = Declarations<std::string_view>;

// Everything of a <provider> but its tracer_name, which depends on the other providers.
Provider ReadProvider(const Element& element, const StringTable& strings);

}  // namespace gcevents::manifest
