// Counters go out as gauges of System.Diagnostics.Metrics. Unlike an EventCounter, a gauge can say that it
// has no value, and dotnet-counters then takes its row off the screen.
#include "gc/diagnostics/counter_publisher.h"

#include <gc_events/events.h>
#include <gcevents/gc/counters.h>

#include <charconv>
#include <sstream>
#include <utility>

#include "gc/diagnostics/ipc.h"

namespace gcevents::gc {
namespace {

namespace metrics = gc_events::System_Diagnostics_Metrics;
using Seconds = std::chrono::duration<double>;

constexpr Seconds kShortestInterval{0.1}, kLongestInterval{86'400};
constexpr double kKilo = 1e3, kMega = 1e6;

struct Request {
  std::string session_name;  // The client takes only events that repeat this.
  std::string meter;
  Seconds interval;
};

std::optional<Request> FindRequest(const SessionOptions& options) {
  for (const Subscription& subscription : options.subscriptions) {
    if (subscription.provider != metrics::kProviderName) continue;
    const auto argument = [&](std::string_view key) {
      return ipc::FindArgument(subscription.arguments, key).value_or("");
    };
    const std::string interval_text = argument("RefreshInterval");
    double seconds = 1;
    std::from_chars(interval_text.data(), interval_text.data() + interval_text.size(), seconds);
    const Seconds interval = std::min(std::max(kShortestInterval, Seconds(seconds)), kLongestInterval);

    std::istringstream meters(argument("Metrics"));
    for (std::string meter; std::getline(meters, meter, ',');) {
      // The first is what dotnet-counters asks for when it is given no name.
      if (meter == "System.Runtime" || meter == gc_events::GCEvents::kProviderName) {
        return Request{argument("SessionId"), meter, interval};
      }
    }
  }
  return std::nullopt;
}

std::string ToText(double number) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}

template <class Number>
std::optional<double> InMillions(std::optional<Number> number) {
  return number ? std::optional(static_cast<double>(*number) / kMega) : std::nullopt;
}

struct Instrument {
  const char* name;
  const char* unit;
  const char* description;
  bool covers_window = true;  // Otherwise it is as the last GC left it.
};

// dotnet-counters sorts by name, and cuts off what does not fit on the screen.
constexpr Instrument kAllocationRate{"gc.allocation.rate", "MB/s", "Bytes allocated, by heap"};
constexpr Instrument kCollections{"gc.collections", "GCs", "GCs that ended, by condemned generation"};
constexpr Instrument kHeapSize{"gc.heap.size", "MB", "The size of each generation", false};
constexpr Instrument kNonGcSize{"gc.nongc.size", "KB", "The size of the NonGC heap", false};
constexpr Instrument kPercentPaused{"gc.pause.percent", "%",
                                    "The share of time that threads were suspended for GCs"};
constexpr Instrument kPause{"gc.pause.time", "ms", "From the start of suspension to the end of resumption"};
constexpr Instrument kBetween{"gc.time_between", "ms",
                              "From the end of one GC's pause to the start of the next one's"};
constexpr Instrument kSinceLast{"gc.time_since_last", "s", "How long ago the sizes were taken", false};

class Gauges {
 public:
  explicit Gauges(Request request) : request_(std::move(request)) {}

  void Publish(const CounterValues& values) {
    static constexpr std::array<const char*, kHeapKindCount> kHeapTags = {"heap=soh", "heap=loh", "heap=poh"};
    static constexpr std::array<const char*, kGcGenerations> kGenerationTags = {"gen=0", "gen=1", "gen=2",
                                                                                "gen=loh", "gen=poh"};
    for (const HeapKindIndex kind : {kSoh, kLoh, kPoh}) {
      Set(kAllocationRate, kHeapTags[kind], values.allocated_per_second(kind) / kMega);
    }
    for (std::size_t condemned = 0; condemned < kCondemnedCount; ++condemned) {
      const GenerationSummary& gcs = values.gcs.generation(condemned);
      Set(kCollections, kGenerationTags[condemned], static_cast<double>(gcs.count));
      SetTimes(kPause, kGenerationTags[condemned], gcs.pause_ns);
      SetTimes(kBetween, kGenerationTags[condemned], gcs.between_ns);
    }
    SetTimes(kBetween, "gen=any", values.gcs.all().between_ns);
    Set(kPercentPaused, "", values.percent_paused());
    for (std::size_t generation = 0; generation < kGcGenerations; ++generation) {
      Set(kHeapSize, kGenerationTags[generation], InMillions(values.sizes[generation]));
    }
    if (values.non_gc_size) Set(kNonGcSize, "", static_cast<double>(*values.non_gc_size) / kKilo);
    if (values.since_last_gc) Set(kSinceLast, "", Seconds(*values.since_last_gc).count());
  }

 private:
  struct Series {
    std::int32_t id = 0;  // Until it is announced.
    bool has_value = false;
  };

  void SetTimes(const Instrument& instrument, const std::string& tags, const Distribution& nanoseconds) {
    Set(instrument, tags + ",stat=mean", InMillions(nanoseconds.mean()));
    Set(instrument, tags + ",stat=min", InMillions(nanoseconds.min()));
    Set(instrument, tags + ",stat=max", InMillions(nanoseconds.max()));
    Set(instrument, tags + ",stat=p95", InMillions(nanoseconds.Percentile(95)));
  }

  // Each series is announced as an instrument of its own, with the tags. dotnet-counters can remove no
  // other row: not one without tags, and not one whose tags came with the value.
  void Set(const Instrument& instrument, const std::string& tags, std::optional<double> value) {
    Series& series = series_[{&instrument, tags}];
    if (!std::exchange(series.has_value, value.has_value()) && !value) return;
    const std::string unit = UnitOf(instrument);
    if (series.id == 0) {
      series.id = ++last_id_;
      metrics::FireBeginInstrumentReporting(request_.session_name, request_.meter, GCEVENTS_VERSION,
                                            instrument.name, "ObservableGauge`1", unit,
                                            instrument.description, tags, "", "", series.id);
    }
    metrics::FireGaugeValuePublished(request_.session_name, request_.meter, GCEVENTS_VERSION, instrument.name,
                                     unit, "", value ? ToText(*value) : "", series.id);
  }

  // The unit is all that dotnet-counters shows beside the name. A comma would break its CSV.
  std::string UnitOf(const Instrument& instrument) const {
    if (&instrument == &kSinceLast) return instrument.unit;
    return instrument.unit + (instrument.covers_window
                                  ? " in the last " + ToText(request_.interval.count()) + " s"
                                  : " after the last GC");
  }

  Request request_;
  std::map<std::pair<const Instrument*, std::string>, Series> series_;
  std::int32_t last_id_ = 0;
};

void PublishUntil(const std::future<void>& ended, SessionId session, const Request& request,
                  GcCounters& counters) {
  Gauges gauges(request);
  // Each wait is a whole interval, so a late wake-up never makes the next window short.
  while (ended.wait_for(request.interval) == std::future_status::timeout) {
    const ExclusiveDelivery only(session);
    gauges.Publish(counters.Read());
  }
}

}  // namespace

void CounterPublisher::OnChange(SessionId session, const SessionOptions& options,
                                SessionObserver::Change change) {
  if (getpid() != pid_) return;  // A forked child has none of the threads.
  const std::lock_guard lock(mutex_);
  if (change == SessionObserver::Change::kEnded) running_.erase(session);
  if (change != SessionObserver::Change::kStarted) return;
  const std::optional<Request> request = FindRequest(options);
  if (!request) return;
  try {
    // The counters start here and not on their thread, so as to see a launched program's first GC.
    threads_.Start("gcevents-gauges", [ended = running_[session].get_future(), session, request = *request,
                                       counters = std::make_unique<GcCounters>()] {
      PublishUntil(ended, session, request, *counters);
    });
  } catch (const std::system_error& error) {
    std::fprintf(stderr, "gcevents: cannot start the GC counters: %s\n", error.what());
  }
}

bool CounterPublisher::Close(std::chrono::steady_clock::time_point deadline) {
  {
    const std::lock_guard lock(mutex_);
    running_.clear();
  }
  return threads_.WaitUntil(deadline);
}

}  // namespace gcevents::gc
