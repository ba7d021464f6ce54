// Describes events as nettrace metadata, so that a reader without the manifest can decode them.
#pragma once

#include <gcevents/schema.h>

#include <string>
#include <string_view>

namespace gcevents::eventpipe {

// The payload of a metadata event, less the id that begins it.
std::string DescribeEvent(std::string_view provider, const EventInfo& event);

}  // namespace gcevents::eventpipe
