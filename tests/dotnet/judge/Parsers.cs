using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Parsers;

namespace Judge;

static class Parsers
{
    /// Reads the whole trace. `visit` gets each event once, with the name of the first parser that knew it.
    /// `feed` dispatches events in place of the trace's.
    public static void Process(TraceEventDispatcher source, bool builtIn, Action<TraceEvent, string> visit,
        Action? feed = null)
    {
        bool visited = false;
        Action<TraceEvent> As(string parser) => data =>
        {
            if (!visited) visit(data, parser);
            visited = true;
        };

        if (builtIn)
        {
            source.Clr.All += As("clr");
            new ClrPrivateTraceEventParser(source).All += As("clr-private");
        }
        source.Dynamic.All += As("dynamic");
        // This runs after the parsers' callbacks. The kinds of GCDynamicEvent that the CLR parser knows
        // arrive only here, under ids and names of its own.
        source.AllEvents += data =>
        {
            if (!visited) visit(data, data is UnhandledTraceEvent ? "none" : "clr");
            visited = false;
        };
        if (feed == null) source.Process(); else feed();
    }
}
