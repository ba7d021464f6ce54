using Microsoft.Diagnostics.Tracing;

namespace Judge.Commands;

/// `events TRACE [--dynamic]`: a line for each event, then one with EventsLost. With --dynamic the
/// built-in parsers stay out, so that the trace's own metadata decodes .NET's events too.
static class Events
{
    public static void Run(string[] arguments)
    {
        using var source = new EventPipeEventSource(arguments[0]);
        Parsers.Process(source, builtIn: !arguments.Contains("--dynamic"), (data, parser) => Output.Line(new
        {
            provider = data.ProviderName,
            id = (int)data.ID,
            version = data.Version,
            name = data.EventName,
            level = data.Level,
            keywords = (ulong)data.Keywords,
#pragma warning disable CS0618 // The raw clock is what lets two traces of one process be compared.
            timestamp = data.TimeStampQPC,
#pragma warning restore CS0618
            process = data.ProcessID,
            thread = data.ThreadID,
            payload = Convert.ToHexStringLower(data.EventData()),
            parser,
            fields = Fields.Of(data),
        }));
        Output.Line(new { source.EventsLost });
    }
}
