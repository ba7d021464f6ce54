// What generated headers need for the latest:: functions and for flags.
#pragma once

#include <gcevents/event.h>
#include <gcevents/text.h>

#include <utility>

namespace gcevents {

// For an event that needs none.
struct NoFacts {};

template <class Type>
concept Integer = std::integral<Type> && !std::same_as<Type, bool>;

// Any integer or enum will do for an integer field, since its value is checked when it is fired. A
// bool or an enum field takes nothing else.
template <class Fact, class Parameter, class Value = std::remove_cvref_t<Fact>>
concept FactFor = (Integer<Parameter> && (std::integral<Value> || std::is_enum_v<Value>)) ||
                  (std::same_as<Parameter, bool> && std::same_as<Value, bool>) ||
                  (!std::integral<Parameter> && std::convertible_to<const Value&, Parameter>);

// The value of an enum that has grown, for a version that has the enum as it was.
template <class Older>
struct Narrowed {
  Older value;
  bool fits;

  constexpr operator Older() const noexcept { return value; }
};

template <class Older, std::uint32_t... kValues, class Enum>
GCEVENTS_INLINE constexpr Narrowed<Older> AsOlderEnum(Enum value) noexcept {
  bool is_known = false;  // Not a fold, which Clang limits to 256 terms.
  for (const std::uint32_t known : std::array<std::uint32_t, sizeof...(kValues)>{kValues...}) {
    is_known |= static_cast<std::uint32_t>(value) == known;
  }
  return {static_cast<Older>(value), is_known};
}

template <class Older, std::uint32_t... kFlags, class Flags>
GCEVENTS_INLINE constexpr Narrowed<Older> AsOlderFlags(Flags value) noexcept {
  return {static_cast<Older>(value), (static_cast<std::uint32_t>(value) & ~(0U | ... | kFlags)) == 0};
}

template <class Parameter, class Fact>
GCEVENTS_INLINE constexpr bool Fits(const Fact& fact) noexcept {
  if constexpr (std::same_as<Fact, Narrowed<Parameter>>) {
    return fact.fits;
  } else if constexpr (!Integer<Parameter>) {
    return true;
  } else if constexpr (std::is_enum_v<Fact>) {
    return Fits<Parameter>(static_cast<std::underlying_type_t<Fact>>(fact));
  } else {
    return std::in_range<Parameter>(+fact);  // The plus turns bools and characters into integers.
  }
}

// Fires one version of an event, if the facts are of the right types. Call it for the newest version
// first: it narrows `to` down to those who may still want an older one.
template <class... Parameters, class... Facts>
GCEVENTS_INLINE void FireVersion(void (*write)(const Event&, Audience, Parameters...) noexcept,
                                 const Event& event, Audience& to, const Facts&... facts) noexcept {
  if constexpr ((FactFor<Facts, Parameters> && ...)) {
    const Audience listeners = event.Listeners() & to;
    if (listeners != 0 && (Fits<Parameters>(facts) && ...)) {
      write(event, to, static_cast<Parameters>(facts)...);
    } else if (listeners != 0) {
      Drop(event, to);
    }
    // Tracers of a probe cannot be told apart. LTTng's sessions can, and its backend does so.
    to &= (listeners & audience::kUsdt) != 0 ? audience::kLttng : audience::kByName;
  }
}

// Whether latest:: has anyone to fire to. One branch, however many versions there are.
template <class... Older>
GCEVENTS_INLINE bool IsAnyEnabled(const Event& newest, const Older&... older) noexcept {
  return (newest.Listeners() | ((Audience{0} | ... | older.Listeners()) & audience::kByName)) != 0;
}

}  // namespace gcevents

// NOLINTBEGIN(bugprone-macro-parentheses)

// A macro, so that the compiler's message can name the field.
#define GCEVENTS_NEEDS_FACT(name, Type)                                       \
  static_assert(                                                              \
      requires { requires ::gcevents::FactFor<decltype(facts.name), Type>; }, \
      "the newest version of this event needs the fact '" #name "', as " #Type)

// A macro, because argument-dependent lookup must find these in the enum's own namespace.
#define GCEVENTS_FLAG_OPERATORS(Flags)                                                 \
  constexpr Flags operator|(Flags a, Flags b) {                                        \
    return Flags{static_cast<std::uint32_t>(a) | static_cast<std::uint32_t>(b)};       \
  }                                                                                    \
  constexpr Flags operator&(Flags a, Flags b) {                                        \
    return Flags{static_cast<std::uint32_t>(a) & static_cast<std::uint32_t>(b)};       \
  }                                                                                    \
  constexpr Flags operator^(Flags a, Flags b) {                                        \
    return Flags{static_cast<std::uint32_t>(a) ^ static_cast<std::uint32_t>(b)};       \
  }                                                                                    \
  constexpr Flags operator~(Flags a) { return Flags{~static_cast<std::uint32_t>(a)}; } \
  constexpr Flags& operator|=(Flags& a, Flags b) { return a = a | b; }                 \
  constexpr Flags& operator&=(Flags& a, Flags b) { return a = a & b; }
// NOLINTEND(bugprone-macro-parentheses)
