#pragma once

#include "tools/analysis/filter.h"
#include "tools/analysis/payload.h"
#include "tools/analysis/view.h"

namespace gcevents::analysis {

// What the formats of `gcevents dump` share.
class DumpView : public View {
 public:
  DumpView(const trace::Reader& reader, FilterOptions filter, Output& out)
      : reader_(reader),
        out_(out),
        filter_(std::move(filter), reader),
        payloads_(reader.header().pointer_size, names_) {}

  void Add(std::span<const trace::Event> events) override {
    for (const trace::Event& event : events) {
      if (filter_.Admits(event)) Print(event);
    }
  }

  std::vector<std::string> Finish() override {
    std::vector<std::string> notes = filter_.Notes();
    Append(notes, names_.Notes());
    Append(notes, payloads_.Notes());
    return notes;
  }

 protected:
  virtual void Print(const trace::Event& event) = 0;

  const trace::Reader& reader_;
  Output& out_;
  Filter filter_;
  EnumNames names_;
  PayloadPrinter payloads_;
};

}  // namespace gcevents::analysis
