#pragma once

#include "generator/model.h"

namespace gcevents::model {

// What the templates see of a model, as JSON. Each value is ready to paste into the files that use it,
// so that no template needs to compute or escape anything.
std::string TemplateContext(const Model& model);

}  // namespace gcevents::model
