#include "tools/record/probes.h"

#include <elf.h>

#include <cstring>
#include <fstream>
#include <optional>
#include <sstream>

#include "tools/process.h"

namespace gcevents::tools {
namespace {

namespace fs = std::filesystem;

// What lies past the end of the file reads as zeros.
class ElfFile {
 public:
  explicit ElfFile(const fs::path& path) {
    std::error_code ignored;
    if (fs::is_regular_file(path, ignored)) file_.open(path, std::ios::binary);
    header_ = Read<Elf64_Ehdr>(0);
  }

  bool is_valid() const {
    return std::memcmp(header_.e_ident, ELFMAG, SELFMAG) == 0 && header_.e_ident[EI_CLASS] == ELFCLASS64;
  }

  std::vector<Probe> Probes() {
    std::vector<Probe> probes;
    for (std::size_t i = 0; i < header_.e_shnum; ++i) {
      const auto section = Read<Elf64_Shdr>(header_.e_shoff + i * sizeof(Elf64_Shdr));
      if (section.sh_type != SHT_NOTE) continue;
      for (std::uint64_t at = section.sh_offset; at - section.sh_offset < section.sh_size;) {
        const auto note = Read<Elf64_Nhdr>(at);
        if (note.n_namesz == 0) break;
        const std::uint64_t body = at + sizeof note + Padded(note.n_namesz);
        if (note.n_type == kProbeNote && StringAt(at + sizeof note) == "stapsdt") {
          if (auto probe = ProbeAt(body)) probes.push_back(std::move(*probe));
        }
        at = body + Padded(note.n_descsz);
      }
    }
    return probes;
  }

 private:
  static constexpr Elf64_Word kProbeNote = 3;

  static std::uint64_t Padded(std::uint64_t size) { return (size + 3) / 4 * 4; }

  std::optional<Probe> ProbeAt(std::uint64_t at) {
    struct Addresses {
      std::uint64_t site, base, semaphore;
    };
    const auto addresses = Read<Addresses>(at);
    const std::string provider = NextString();
    Probe probe;
    probe.name = provider + ":" + NextString();
    std::istringstream words(NextString());
    for (std::string word; words >> word;) {
      if (const auto mark = word.find('@'); mark != std::string::npos) {
        probe.operands.push_back(word.substr(mark + 1));
      }
    }
    probe.site_offset = OffsetOf(addresses.site);
    probe.semaphore_offset = OffsetOf(addresses.semaphore);
    if (probe.site_offset == 0 || probe.semaphore_offset == 0) return std::nullopt;
    return probe;
  }

  std::uint64_t OffsetOf(std::uint64_t address) {
    for (std::size_t i = 0; i < header_.e_phnum; ++i) {
      const auto segment = Read<Elf64_Phdr>(header_.e_phoff + i * sizeof(Elf64_Phdr));
      if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
        return address - segment.p_vaddr + segment.p_offset;
      }
    }
    return 0;
  }

  void Seek(std::uint64_t offset) {
    file_.clear();
    file_.seekg(static_cast<std::streamoff>(offset));
  }

  template <class T>
  T Read(std::uint64_t offset) {
    T value{};
    Seek(offset);
    file_.read(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  std::string NextString() {
    std::string text;
    std::getline(file_, text, '\0');
    return text;
  }

  std::string StringAt(std::uint64_t offset) {
    Seek(offset);
    return NextString();
  }

  std::ifstream file_;
  Elf64_Ehdr header_{};
};

// ldd prints "\tname => path (0x...)", or "\tpath (0x...)" for what is named by its path.
void AddLibraries(const fs::path& module, std::set<fs::path>& modules) {
  std::istringstream lines(RunHelper({{"ldd", module}}).out);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t arrow = line.find(" => ");
    const std::size_t start = arrow == std::string::npos ? 1 : arrow + 4;
    const std::size_t end = line.rfind(" (0x");
    if (end == std::string::npos || end < start) continue;
    std::error_code error;
    const fs::path library = fs::canonical(line.substr(start, end - start), error);
    if (!error) modules.insert(library);
  }
}

}  // namespace

std::vector<Probe> ReadProbes(const fs::path& file) {
  ElfFile elf(file);
  return elf.is_valid() ? elf.Probes() : std::vector<Probe>();
}

std::set<fs::path> ModulesOf(const std::vector<std::string>& words) {
  std::set<fs::path> modules;
  for (const std::string& word : words) {
    const fs::path file = FindProgram(word).value_or(word);
    if (ElfFile(file).is_valid() && modules.insert(fs::canonical(file)).second) {
      AddLibraries(fs::canonical(file), modules);
    }
  }
  return modules;
}

}  // namespace gcevents::tools
