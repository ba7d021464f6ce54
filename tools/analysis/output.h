// Buffered text, and JSON written into it piece by piece, so that no result has to fit in memory.
#pragma once

#include <fmt/format.h>

#include <concepts>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace gcevents::analysis {

class Output {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit Output(Sink sink) : sink_(std::move(sink)) {}

  // What has not gone to the sink yet. Append to it.
  std::string& text() { return text_; }

  template <class... Arguments>
  void Print(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text_ += fmt::format(format, std::forward<Arguments>(arguments)...);
  }

  void EndLine() {
    text_ += '\n';
    if (text_.size() >= kFlushBytes) Flush();
  }

  void Flush() {
    if (!text_.empty()) sink_(text_);
    text_.clear();
  }

 private:
  static constexpr std::size_t kFlushBytes = 64 * 1024;

  Sink sink_;
  std::string text_;
};

template <std::integral Integer>
void AppendInteger(std::string& out, Integer value) {
  const fmt::format_int digits(value);
  out.append(digits.data(), digits.size());
}

// `value` / 10^`scale`, rounded to `decimals` places, which must be from 1 to `scale`.
void AppendFixed(std::string& out, std::int64_t value, int scale, int decimals);

// Puts in the commas. The caller matches each Begin with an End, and gives a key to each value of an object.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& out) : out_(out) {}

  JsonWriter& Key(std::string_view key) {
    String(key);
    out_ += ':';
    needs_comma_ = false;
    return *this;
  }

  void BeginObject() { Begin('{'); }
  void EndObject() { End('}'); }
  void BeginArray() { Begin('['); }
  void EndArray() { End(']'); }

  void String(std::string_view utf8);
  void Integer(std::integral auto value) { AppendInteger(Raw(), value); }
  // JSON has no NaN or infinity, so these are the strings "NaN", "Infinity" and "-Infinity".
  template <std::floating_point Float>
  void Number(Float value);

  // For a value that the caller spells out: append it to the result.
  std::string& Raw() {
    if (needs_comma_) out_ += ',';
    needs_comma_ = true;
    return out_;
  }

  // Starts the next value on a line of its own.
  void NewLine(Output& output) {
    Raw();
    needs_comma_ = false;
    output.EndLine();
  }

 private:
  void Begin(char bracket) {
    Raw() += bracket;
    needs_comma_ = false;
  }

  void End(char bracket) {
    out_ += bracket;
    needs_comma_ = true;
  }

  std::string& out_;
  bool needs_comma_ = false;
};

}  // namespace gcevents::analysis
