using Microsoft.Diagnostics.Tracing;

namespace Judge.Commands;

/// `count TRACE...`: a line for each trace, with its events counted by name, and EventsLost.
static class Count
{
    public static void Run(string[] arguments)
    {
        foreach (string trace in arguments)
        {
            using var source = new EventPipeEventSource(trace);
            var events = new Dictionary<string, long>();
            Parsers.Process(source, builtIn: true, (data, _) => events[data.EventName] = events.GetValueOrDefault(data.EventName) + 1);
            Output.Line(new { trace, events, source.EventsLost });
        }
    }
}
