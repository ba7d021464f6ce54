#pragma once

#include "generator/declarations.h"
#include "generator/manifest.h"

namespace gcevents::manifest {

// The fields of a <template>. `maps` gives indexes into Provider::maps.
std::vector<Field> ReadFields(const Element& layout, const Declarations<std::size_t>& maps);

}  // namespace gcevents::manifest
