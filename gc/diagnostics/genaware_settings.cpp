#include "gc/diagnostics/genaware_settings.h"

#include <algorithm>
#include <charconv>
#include <stdexcept>

#include "gc/diagnostics/process.h"

namespace gcevents::gc {
namespace {

std::string NameOf(const char* setting) { return std::string("GCEVENTS_GENAWARE_") + setting; }
std::string ValueOf(const char* setting) { return process::Environment(NameOf(setting).c_str()); }

// Takes a size's K, M or G from the text, and returns it as a power of two.
unsigned TakeUnit(std::string_view& text) {
  const std::size_t unit = std::string_view("KkMmGg").find(text.back());
  if (unit == std::string_view::npos) return 0;
  text.remove_suffix(1);
  return 10 * static_cast<unsigned>(unit / 2 + 1);
}

std::optional<std::uint64_t> Number(const char* setting, std::uint64_t most, const char* expected,
                                    bool is_size = false) {
  std::string value = ValueOf(setting);
  if (value.empty()) return std::nullopt;
  std::string_view text = value;
  const unsigned shift = is_size ? TakeUnit(text) : 0;
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  text.remove_prefix(is_hex ? 2 : 0);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, is_hex ? 16 : 10);
  if (error == std::errc{} && end == text.data() + text.size() && number <= most >> shift) {
    return number << shift;
  }
  std::replace_if(value.begin(), value.end(), [](unsigned char letter) { return letter < ' '; }, '?');
  throw std::invalid_argument(NameOf(setting) + "=" + value + " is not " + expected);
}

}  // namespace

std::optional<GenAwareSettings> GenAwareSettings::FromEnvironment() {
  if (const std::string command = ValueOf("CMD"); !command.empty()) {
    if (!process::CommandLine().starts_with(command)) return std::nullopt;
  }
  const auto generation = Number("GEN", kGen2, "0, 1 or 2");
  const auto bytes = Number("BYTES", UINT64_MAX, "a size such as 1500000, 0x16E360 or 2M", /*is_size=*/true);
  const auto time = Number("TIME_MS", UINT32_MAX, "a whole number of milliseconds");
  const auto index = Number("INDEX", UINT64_MAX, "the number of a collection");
  const auto trace = Number("TRACE", 1, "0 or 1"), dump = Number("DUMP", 1, "0 or 1");
  if (!generation) {
    if (!bytes && !time && !index && trace != 1U && dump != 1U) return std::nullopt;
    throw std::invalid_argument(NameOf("GEN") + " must be set too, to 0, 1 or 2");
  }
  if (trace == 0U && dump != 1U) {
    throw std::invalid_argument(NameOf("TRACE") + "=0 leaves nothing to write without " + NameOf("DUMP") +
                                "=1");
  }
  return GenAwareSettings{.generation = static_cast<Generation>(*generation),
                          .bytes = bytes.value_or(0),
                          .time = std::chrono::milliseconds(time.value_or(0)),
                          .first_index = index.value_or(0),
                          .writes_trace = trace != 0U,
                          .writes_dump = dump == 1U};
}

bool GenAwareSettings::Match(const MarkSummary& summary) const {
  return summary.generation == generation && summary.index >= first_index &&
         (bytes == 0 || summary.promoted_bytes > bytes) && (time.count() == 0 || summary.mark_time > time);
}

}  // namespace gcevents::gc
