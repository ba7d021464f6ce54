// Turns keywords and a level into events, for tracers that subscribe by name.
#pragma once

#include <string>
#include <vector>

#include "generator/manifest.h"

namespace gcevents::tools {

// Points into the manifest.
struct SelectedEvent {
  const manifest::Provider* provider;
  const manifest::Event* event;

  std::string name() const { return provider->tracer_name + ":" + event->symbol; }
};

// A keyword is a name, in any case and with or without a closing "Keyword"; a mask such as 0x1; or "all".
// With none, each provider's default keywords apply. Throws std::invalid_argument for an unknown keyword,
// or if no event is selected.
std::vector<SelectedEvent> SelectEvents(const manifest::Manifest& manifest,
                                        const std::vector<std::string>& keywords, unsigned level);

}  // namespace gcevents::tools
