#include "tools/record/uprobes.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <memory>
#include <random>
#include <system_error>

#include "generator/usdt.h"
#include "tools/process.h"

namespace gcevents::tools {
namespace {

// The kernel's limits: Documentation/trace/uprobetracer.rst and kernel/trace/trace_probe.h.
constexpr std::size_t kMaxEventName = 63;
constexpr std::size_t kMaxArgumentName = 32;
constexpr std::size_t kMaxArguments = 128;
constexpr std::size_t kMaxLine = 4094;

// "%rdi" is "%di" to the kernel, "%r8" stays, and "x0" is "%x0".
std::string KernelRegister(std::string operand) {
  if (!operand.starts_with('%')) return "%" + operand;
  if (operand.size() == 4 && std::isalpha(operand[2]) != 0) operand.erase(1, 1);
  return operand;
}

std::string ArgumentName(const manifest::Field& field, std::size_t index) {
  const std::string& name = field.name;
  const bool is_usable = !name.empty() && name.size() <= kMaxArgumentName && std::isalpha(name[0]) != 0 &&
                         !name.starts_with("common_") && std::ranges::all_of(name, [](unsigned char letter) {
                           return std::isalnum(letter) != 0 || letter == '_';
                         });
  return is_usable ? name : fmt::format("_{}", index + 1);
}

// How the kernel is to read a field whose word is at `place`.
std::string Fetch(const manifest::Field& field, const std::string& place) {
  const model::UsdtValue value = model::UsdtValueOf(field);
  if (value.kind == model::UsdtValue::kText) return fmt::format("+0({}):string", place);
  const bool is_number = value.kind == model::UsdtValue::kNumber && !field.is_hex;
  return fmt::format("{}:{}{}", place, value.is_signed ? 's' : is_number ? 'u' : 'x', value.size * 8);
}

// Appends as many fields as the kernel takes.
void AppendFields(std::string& line, const Probe& probe, std::span<const manifest::Field> fields) {
  const std::size_t in_registers = model::UsdtFieldsInRegisters(fields.size());
  for (std::size_t i = 0; i < std::min(fields.size(), kMaxArguments); ++i) {
    const std::string base = KernelRegister(probe.operands[std::min(i, in_registers)]);
    const std::string place = i < in_registers ? base : fmt::format("+{}({})", 8 * i, base);
    const std::string argument = fmt::format(" {}={}", ArgumentName(fields[i], i), Fetch(fields[i], place));
    if (line.size() + argument.size() > kMaxLine) return;
    line += argument;
  }
}

std::string TracefsMountPoint() {
  std::ifstream mounts("/proc/self/mounts");
  for (std::string device, folder, type, rest; mounts >> device >> folder >> type && getline(mounts, rest);) {
    if (type == "tracefs") return folder;
  }
  return "/sys/kernel/tracing";
}

int OpenDisabled(perf_event_attr event, pid_t process, int cpu) {
  event.size = sizeof event;
  event.disabled = 1;
  return static_cast<int>(syscall(SYS_perf_event_open, &event, process, cpu, -1, PERF_FLAG_FD_CLOEXEC));
}

}  // namespace

Uprobes::Uprobes() : prefix_(fmt::format("gcevents_{:06x}_", std::random_device()() & 0xFF'FFFF)) {
  RunHelper({{"perf", "probe", "--list"}});  // perf mounts tracefs if it has to.
  const std::string path = TracefsMountPoint() + "/uprobe_events";
  control_ = open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);  // O_TRUNC would delete everyone's.
  if (control_ >= 0) return;
  throw std::runtime_error(fmt::format(
      "cannot define probes in {}: {}\n"
      "Run as root, or have root mount tracefs and grant you write access to that file, and CAP_PERFMON or "
      "kernel.perf_event_paranoid=-1. The kernel needs CONFIG_UPROBE_EVENTS. `--with lttng` needs no "
      "privilege.",
      path, std::strerror(errno)));
}

Uprobes::~Uprobes() {
  for (const int event : perf_events_) close(event);
  for (const std::string& name : names_) {
    if (!Send("-:" + name)) {
      fmt::print(stderr, "gcevents record: cannot remove the probe {}: {}\n", name, std::strerror(errno));
    }
  }
  close(control_);
}

void Uprobes::Define(const std::filesystem::path& module, const std::vector<SelectedEvent>& events) {
  // The kernel's syntax has no quoting, so it gets the file by a name without spaces.
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(module.c_str(), "re"), std::fclose);
  if (!file) return;
  for (const Probe& probe : ReadProbes(module)) {
    const auto selected = std::ranges::find(events, probe.name, &SelectedEvent::name);
    if (selected == events.end()) continue;
    const auto fields = selected->provider->FieldsOf(*selected->event);
    if (probe.operands.size() != model::UsdtArgumentCount(fields.size())) {
      throw std::runtime_error(fmt::format(
          "{} in {} was built from another manifest: name it with --manifest", probe.name, module.string()));
    }
    const std::string group = (prefix_ + selected->provider->tracer_name).substr(0, kMaxEventName);
    const std::string& symbol = selected->event->symbol;
    const std::string event =
        symbol.size() <= kMaxEventName
            ? symbol
            : fmt::format("{:.50}_{}_{}", symbol, selected->event->id, selected->event->version);
    // A name that another module has defined already gets a second probe.
    std::string line = fmt::format("p:{}/{} /proc/self/fd/{}:{:#x}({:#x})", group, event, fileno(file.get()),
                                   probe.site_offset, probe.semaphore_offset);
    AppendFields(line, probe, fields);
    if (!Send(line)) {
      throw std::runtime_error(fmt::format("the kernel refused a probe for {} in {}: {}", probe.name,
                                           module.string(), std::strerror(errno)));
    }
    names_.insert(fmt::format("{}/{}", group, event));
  }
}

std::set<std::string> Uprobes::Patterns() const {
  std::set<std::string> patterns;
  for (const std::string& name : names_) patterns.insert(name.substr(0, name.find('/')) + ":*");
  return patterns;
}

void Uprobes::KeepArmed() {
  // Tasks that have inherited such an event do not trade. Linux refuses it before 6.12.
  perf_event_attr personal{};
  personal.type = PERF_TYPE_SOFTWARE;
  personal.config = PERF_COUNT_SW_DUMMY;
  personal.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
  personal.inherit = personal.exclude_kernel = 1;
  if (const int event = OpenDisabled(personal, 0, -1); event >= 0) return perf_events_.push_back(event);

  // An event for all processes arms its probe in all of them.
  const std::filesystem::path events = TracefsMountPoint() + "/events";
  for (const std::string& name : names_) {
    perf_event_attr everywhere{};
    everywhere.type = PERF_TYPE_TRACEPOINT;
    std::ifstream(events / name / "id") >> everywhere.config;
    const int event = OpenDisabled(everywhere, -1, sched_getcpu());
    if (event < 0) throw std::system_error(errno, std::generic_category(), "cannot arm the probe " + name);
    perf_events_.push_back(event);
  }
}

bool Uprobes::Send(const std::string& line) const {
  return write(control_, (line + '\n').c_str(), line.size() + 1) >= 0;
}

}  // namespace gcevents::tools
