using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Parsers;

namespace Judge;

static class Parsers
{
    /// Reads the whole trace. `visit` gets each event once, with the name of the first parser that knew it.
    public static void Process(TraceEventDispatcher source, bool builtIn, Action<TraceEvent, string> visit)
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
            // TraceEvent gives each kind of GCDynamicEvent that it knows an id and a name of its own.
            source.Clr.GCDynamicEvent.All += As("clr");
            new ClrPrivateTraceEventParser(source).All += As("clr-private");
        }
        source.Dynamic.All += As("dynamic");
        // This runs after the parsers' callbacks.
        source.AllEvents += As("none") + (_ => visited = false);
        source.Process();
    }
}
